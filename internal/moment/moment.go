// Package moment reads a point in time as people type one: a date or a time, in UTC unless it says otherwise, or an age such as 7d.
package moment

import (
	"strconv"
	"strings"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Start returns the first instant that the text names.
func Start(text string) (time.Time, bool) {
	if age, ok := Age(text); ok {
		return time.Now().Add(-age), true
	}
	text = strings.TrimSuffix(text, " UTC") // as reads print it
	for _, clock := range [...]string{"", "T15:04:05", "T15:04", " 15:04:05", " 15:04"} {
		for _, zone := range [...]string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
			t, err := time.Parse(time.DateOnly+clock+zone, text)
			if err == nil && (clock != "" || zone == "") {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// End is like Start, but a date includes that day.
func End(text string) (time.Time, bool) {
	if day, err := time.Parse(time.DateOnly, strings.TrimSuffix(text, " UTC")); err == nil {
		return day.AddDate(0, 0, 1).Add(-time.Millisecond), true
	}
	return Start(text)
}

// Age reads a duration, also in days or weeks.
func Age(text string) (time.Duration, bool) {
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		if digits, ok := strings.CutSuffix(text, suffix); ok {
			n, err := strconv.ParseUint(digits, 10, 13)
			return time.Duration(n) * unit, err == nil
		}
	}
	age, err := time.ParseDuration(text)
	return age, err == nil && age >= 0
}

// Graph returns the graph just after an event, at the end of a run or at a time, and the time
// that it is of. The empty name and an open run both stand for the present, whose time is zero.
func Graph(g *fold.Graph, name string) (*fold.Graph, time.Time, error) {
	run, isRun := g.Run(fold.ID(name))
	if name == "" || isRun && run.Finished == nil {
		return g, time.Time{}, nil
	}
	past, unknown := g.At(name)
	if unknown == nil {
		last, _ := past.EventAt(past.Events())
		return past, last.Time(), nil
	}
	end, isTime := End(name)
	if isTime {
		return g.AtTime(end), end, nil
	}
	if '0' <= name[0] && name[0] <= '9' {
		unknown = remedy.Repeat(unknown, "give a date or a time in this form", "at", "2026-08-20T22:00:00Z")
	}
	return nil, time.Time{}, unknown
}
