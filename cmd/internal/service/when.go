package service

import (
	"time"

	"github.com/foldlog/foldlog/internal/moment"
)

// since is the start of a period.
type since time.Time

func (s *since) UnmarshalText(text []byte) error {
	return readMoment((*time.Time)(s), string(text), moment.Start)
}

// until is the end of a period.
type until time.Time

func (u *until) UnmarshalText(text []byte) error {
	return readMoment((*time.Time)(u), string(text), moment.End)
}

func readMoment(into *time.Time, text string, read func(string) (time.Time, bool)) error {
	t, ok := read(text)
	if !ok && text != "" {
		return Usage("%q is neither a date such as 2026-08-20, nor a time such as 2026-08-20T22:00:00Z, nor an age such as 7d", text)
	}
	*into = t
	return nil
}
