//go:build !windows

package autosync

import "syscall"

// detached leaves the terminal, so that closing it ends no sync and ssh cannot prompt on it.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
