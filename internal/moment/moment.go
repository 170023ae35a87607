// Package moment reads a point in time as people type one: a date or a time, in UTC unless it says otherwise, or an age such as 7d.
package moment

import (
	"strconv"
	"strings"
	"time"
)

// Start returns the first instant that the text names.
func Start(text string) (time.Time, bool) {
	if age, ok := Age(text); ok {
		return time.Now().Add(-age), true
	}
	for _, layout := range [...]string{time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// End is like Start, but a date includes that day.
func End(text string) (time.Time, bool) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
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
