package request

import (
	"errors"
	"io/fs"

	"github.com/foldlog/foldlog/ledger"
)

// ErrUsage marks a command that was called wrongly.
var ErrUsage = errors.New("wrong usage")

// Code returns the exit code for an error, which is also its code in a reply.
func Code(err error) int {
	for _, row := range []struct {
		code int
		errs []error
	}{
		{0, []error{nil}},
		{2, []error{ErrUsage}},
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
