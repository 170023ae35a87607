package gitstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
)

// The lease keeps other GASP runtimes out. Our own processes are ordered by the
// file lock, so on one machine they share a worker id and never wait for it.
const (
	leaseTime = 20 * time.Second
	// foreignLeaseTime is how long the reference runtime holds one.
	foreignLeaseTime = 10 * time.Minute
	// The lease is a hard link to this file, so it appears whole, and is known
	// as ours even if a power cut empties it or the host is renamed.
	leaseMarker = ".agent/" + durable.TempPrefix + "lease"
)

type lease struct {
	WorkerID  string `json:"worker_id"`
	PID       int    `json:"pid"`
	ExpiresMS int64  `json:"expires_at_ms"`
}

var workerID = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	return "foldlog@" + host
})

// readLease returns the lease and whether it is ours. One that cannot be
// parsed is taken to last for foreignLeaseTime after it was written.
func (r *Repo) readLease() (held lease, ours bool, err error) {
	data, err := os.ReadFile(r.path(leasePath))
	if err != nil {
		return held, false, err
	}
	parsed := json.Unmarshal(data, &held) == nil && held.WorkerID != ""
	if parsed && held.WorkerID == workerID() {
		return held, true, nil
	}
	info, err := os.Stat(r.path(leasePath))
	if err != nil {
		return held, false, err
	}
	if !parsed {
		held = lease{WorkerID: "an unknown writer (the file cannot be parsed)", ExpiresMS: info.ModTime().Add(foreignLeaseTime).UnixMilli()}
	}
	marker, err := os.Stat(r.path(leaseMarker))
	if err == nil && os.SameFile(info, marker) && (parsed && isFoldlog(held.WorkerID) || len(data) == 0 || data[0] == 0) {
		return lease{}, true, nil
	}
	return held, false, nil
}

func isFoldlog(worker string) bool {
	matched, _ := filepath.Match("foldlog@*", worker)
	return matched
}

// leaseSeen is our lease as it was last read. While a stat shows the same file, it is not read again.
type leaseSeen struct {
	info  fs.FileInfo
	until time.Time
}

func (r *Repo) takeLease() error {
	info, err := os.Stat(r.path(leasePath))
	if seen := r.seen; err == nil && seen.info != nil && time.Until(seen.until) > leaseTime/2 &&
		os.SameFile(info, seen.info) && info.Size() == seen.info.Size() && info.ModTime().Equal(seen.info.ModTime()) {
		return nil
	}
	r.seen = leaseSeen{}
	for range 5 {
		held, ours, err := r.readLease()
		left := time.Until(time.UnixMilli(held.ExpiresMS))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case ours && left > leaseTime/2:
			if info != nil && time.Since(info.ModTime()) > 25*time.Millisecond { // a later edit will change the time
				r.seen = leaseSeen{info, time.UnixMilli(held.ExpiresMS)}
			}
			r.leased.Store(true) // its maker may have died, or left it to us
			return nil
		case !ours && left > 0:
			return fmt.Errorf("%w: %s is held by %s (pid %d) for another %s; wait for it, or stop that writer",
				eventlog.ErrLocked, leasePath, held.WorkerID, held.PID, left.Round(time.Second))
		default:
			if err := os.Remove(r.path(leasePath)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if err := r.createLease(); !errors.Is(err, fs.ErrExist) {
			r.leased.Store(err == nil)
			return err
		}
	}
	return fmt.Errorf("%w: another writer keeps taking %s", eventlog.ErrLocked, leasePath)
}

func (r *Repo) createLease() error {
	data, err := json.Marshal(lease{WorkerID: workerID(), PID: os.Getpid(), ExpiresMS: time.Now().Add(leaseTime).UnixMilli()})
	if err != nil {
		return err
	}
	marker := r.path(leaseMarker)
	_ = os.Remove(marker)
	if err := errors.Join(os.MkdirAll(filepath.Dir(marker), 0o777), os.WriteFile(marker, data, 0o666)); err != nil {
		return err
	}
	err = os.Link(marker, r.path(leasePath))
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	f, err := os.OpenFile(r.path(leasePath), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // no hard links here
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

// releaseLease lets other runtimes in at once. If one of our processes is
// writing, the lease is left to it.
func (r *Repo) releaseLease() {
	if !r.leased.Swap(false) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
	defer cancel()
	w, err := r.files.Lock(ctx)
	if err != nil {
		return
	}
	if _, ours, _ := r.readLease(); ours {
		_ = os.Remove(r.path(leasePath))
		_ = os.Remove(r.path(leaseMarker))
	}
	_ = w.Unlock()
}
