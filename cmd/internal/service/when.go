package service

import (
	"strconv"
	"strings"
	"time"
)

// since is the start of a period: a date or a time, in UTC unless it says otherwise, or an age.
type since time.Time

func (s *since) UnmarshalText(text []byte) error {
	t, err := parseWhen(string(text))
	*s = since(t)
	return err
}

// until is the end of a period. It is written as since is, but a date includes that day.
type until time.Time

func (u *until) UnmarshalText(text []byte) error {
	t, err := parseWhen(string(text))
	if _, notDate := time.Parse(time.DateOnly, string(text)); notDate == nil {
		t = t.AddDate(0, 0, 1).Add(-time.Millisecond)
	}
	*u = until(t)
	return err
}

func parseWhen(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, ok := parseAge(text); ok {
		return time.Now().Add(-age), nil
	}
	for _, layout := range [...]string{time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, Usage("%q is neither a date such as 2026-08-20, nor a time such as 2026-08-20T22:00:00Z, nor an age such as 7d", text)
}

// parseAge reads a duration, also in days or weeks.
func parseAge(text string) (time.Duration, bool) {
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		if digits, ok := strings.CutSuffix(text, suffix); ok {
			n, err := strconv.ParseUint(digits, 10, 13)
			return time.Duration(n) * unit, err == nil
		}
	}
	age, err := time.ParseDuration(text)
	return age, err == nil && age >= 0
}
