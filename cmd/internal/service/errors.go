package service

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/foldlog/foldlog/ledger"
)

var errUsage = errors.New("wrong usage")

// Usage is the error for a call that was made wrongly.
func Usage(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errUsage, fmt.Errorf(format, args...))
}

// Code returns the exit code for an error, which is also its code in a reply.
func Code(err error) int {
	for _, row := range []struct {
		code int
		errs []error
	}{
		{0, []error{nil}},
		{2, []error{errUsage}},
		{6, []error{ledger.ErrDamaged}},
		{5, []error{ledger.ErrLocked}},
		{4, []error{ledger.ErrInvalid, ledger.ErrExists, ledger.ErrConflict, ledger.ErrDenied, ledger.ErrSecret}},
		{3, []error{ledger.ErrNotFound, fs.ErrNotExist}},
	} {
		for _, target := range row.errs {
			if errors.Is(err, target) {
				return row.code
			}
		}
	}
	return 1
}

// Exiter is a result that decides the exit code of a command that did its work, such as a check that found faults.
type Exiter interface {
	ExitCode() int
}

// partialError comes with a result that is still worth showing.
type partialError struct{ error }

func (e partialError) Unwrap() error { return e.error }

// partial marks an error, if there is one, as coming with a result.
func partial(err error) error {
	if err == nil {
		return nil
	}
	return partialError{err}
}

func isPartial(err error) bool { return errors.As(err, new(partialError)) }
