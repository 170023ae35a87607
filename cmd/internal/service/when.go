package service

import (
	"time"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/moment"
	"github.com/foldlog/foldlog/lineage"
)

// period is the stretch of time that a read keeps to.
type period struct {
	Since since `key:"since" help:"only work since <WHEN>: a date, a time, or an age such as 12h, 7d or 2w"`
	Until until `key:"until" help:"only work up to <WHEN>; a date includes that day"`
}

// span returns the period for a read as of a time, which is zero for now. What lies after that time cannot be answered.
func (p period) span(asOf time.Time) (lineage.Span, error) {
	span := lineage.Span{Since: time.Time(p.Since), Until: time.Time(p.Until)}
	if asOf.IsZero() {
		return span, nil
	}
	if span.Since.After(asOf) {
		return span, Usage("the period starts after %s UTC, which the read is as of; an age counts back from now, so give a date", screen.Time(asOf.UnixMilli()))
	}
	if span.Until.After(asOf) {
		span.Until = time.Time{}
	}
	return span, nil
}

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
