package when

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// unit is a length of the calendar.
type unit struct{ years, months, days int }

var (
	day   = unit{days: 1}
	week  = unit{days: 7}
	month = unit{months: 1}
	year  = unit{years: 1}
)

func unitOf(word string) (unit, bool) {
	switch strings.TrimSuffix(word, "s") {
	case "day", "night", "morning", "afternoon", "evening":
		return day, true
	case "week", "weekend":
		return week, true
	case "month":
		return month, true
	case "year":
		return year, true
	}
	return unit{}, false
}

func (u unit) add(t time.Time, n int) time.Time { return t.AddDate(n*u.years, n*u.months, n*u.days) }

// around returns the whole unit that lies n from the one with today in it. A week starts on Monday.
func (u unit) around(today time.Time, n int) Period {
	start := today
	switch u {
	case week:
		start = today.AddDate(0, 0, -(int(today.Weekday())+6)%7)
	case month:
		start = today.AddDate(0, 0, 1-today.Day())
	case year:
		start = today.AddDate(0, 0, 1-today.YearDay())
	}
	return Period{From: u.add(start, n), To: u.add(start, n+1)}
}

// relative reads a time that is counted from today.
func (r reader) relative(i int) (Period, int) {
	switch r.word(i) {
	case "yesterday":
		return day.around(r.today, -1), 1
	case "today", "tonight":
		return day.around(r.today, 0), 1
	case "tomorrow":
		return day.around(r.today, 1), 1
	case "last", "past":
		return r.stepped(i, -1)
	case "this":
		return r.stepped(i, 0)
	case "next":
		return r.stepped(i, 1)
	}
	n, length := r.count(i)
	if length == 0 {
		return Period{}, 0
	}
	u, ok := unitOf(r.word(i + length))
	if !ok || !r.is(i+length+1, "ago", "back") {
		return Period{}, 0
	}
	return u.around(r.today, -n), length + 2
}

// stepped reads what follows "last", "this" or "next", which is a step of -1, 0 or 1.
func (r reader) stepped(i, step int) (Period, int) {
	name := r.word(i + 1)
	if r.is(i+2, "of") && step < 0 { // "the last week of May"
		return Period{}, 0
	}
	n, length := r.count(i + 1)
	u, isUnit := unitOf(r.word(i + 1 + length))
	switch {
	case isUnit && step < 0 && (length > 0 || r.is(i, "past") || r.is(i-1, "the")): // "the last three days"
		return Period{From: u.add(r.today, -max(n, 1)), To: day.add(r.today, 1)}, length + 2
	case isUnit && length == 0:
		p := u.around(r.today, step)
		if name == "weekend" {
			p.From = day.add(p.From, 5)
		}
		return p, 2
	case weekdayOf(name) >= 0:
		days := (weekdayOf(name) - int(r.today.Weekday()) + 7) % 7
		if step < 0 {
			days -= 7
		} else if step > 0 && days == 0 {
			days = 7
		}
		return day.around(r.today, days), 2
	}
	first, months := monthsOf(name)
	if months == 0 || name == "may" && step == 0 {
		return Period{}, 0
	}
	from := time.Date(r.today.Year()+1, first, 1, 0, 0, 0, 0, r.today.Location())
	p := Period{From: from, To: from.AddDate(0, months, 0)}
	for p.To.After(r.today) {
		p = p.Shifted(-1)
	}
	if step > 0 || step == 0 && p.To.Year() < r.today.Year() || step == 0 && !p.Shifted(1).From.After(r.today) {
		p = p.Shifted(1)
	}
	return p, 2
}

var numberNames = strings.Fields("a one two three four five six seven eight nine ten eleven twelve")

// count reads a small number, and says how many tokens it has.
func (r reader) count(i int) (n, length int) {
	word := r.word(i)
	switch {
	case word == "couple" && r.is(i+1, "of"):
		return 2, 2
	case word == "couple":
		return 2, 1
	case word == "few", word == "several":
		return 3, 1
	case slices.Contains(numberNames, word):
		return max(1, slices.Index(numberNames, word)), 1
	case word == "" || len(word) > 3 || word[0] > '9':
		return 0, 0
	}
	n, err := strconv.Atoi(word)
	if err != nil {
		return 0, 0
	}
	return n, 1
}

var weekdayNames = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")

// weekdayOf returns the number of a weekday, from Sunday, or -1.
func weekdayOf(word string) int {
	return slices.IndexFunc(weekdayNames, func(name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) })
}
