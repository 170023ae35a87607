package eventlog

import (
	"syscall"
)

// keptLock is the lock's file, left open between writes. Opening and closing it costs as much as scanning a record.
type keptLock struct {
	fd   int
	open bool
	was  syscall.Stat_t
}

// try takes the lock if nobody holds it.
func (k *keptLock) try(path string) bool {
	if !k.open {
		fd, err := syscall.Open(path, lockFlags|syscall.O_CLOEXEC, 0o666)
		k.fd, k.open = fd, err == nil
		if !k.open || syscall.Fstat(fd, &k.was) != nil {
			k.close()
			return false
		}
	}
	if syscall.Flock(k.fd, syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return false
	}
	var now syscall.Stat_t
	if syscall.Stat(path, &now) != nil || now.Ino != k.was.Ino || now.Dev != k.was.Dev { // others lock a new file now
		_ = k.Unlock()
		k.close()
	}
	return k.open
}

func (k *keptLock) Unlock() error { return syscall.Flock(k.fd, syscall.LOCK_UN) }

func (k *keptLock) close() {
	if k.open {
		_ = syscall.Close(k.fd)
		k.open = false
	}
}
