package when

import (
	"strconv"
	"strings"
	"time"
)

// leadIns are the words after which "may", "fall" or "2024" is a time.
var leadIns = strings.Fields("in of on during since until till before after between and from to by through around early late mid")

// date reads a day, a month, a season or a year of the calendar.
func (r reader) date(i int) (Period, int) {
	if year := yearOf(r.word(i)); year != 0 {
		return r.yearFirst(i, year)
	}
	next := i
	day := dayOf(r.word(next))
	if day != 0 {
		next++
		if r.is(next, "of") {
			next++
		}
	}
	name := r.word(next)
	month, months := monthsOf(name)
	if months == 0 || day != 0 && months > 1 {
		return Period{}, 0
	}
	next++
	if day == 0 && months == 1 && dayOf(r.word(next)) != 0 {
		day = dayOf(r.word(next))
		next++
	}
	if r.is(next, "of") && yearOf(r.word(next+1)) != 0 {
		next++
	}
	year := yearOf(r.word(next))
	if year == 0 && !r.isSurelyTime(i, name, day) {
		return Period{}, 0
	}
	p := Period{Yearless: year == 0}
	if p.Yearless {
		year = r.today.Year()
	} else {
		next++
	}
	p.From = time.Date(year, month, max(day, 1), 0, 0, 0, 0, r.today.Location())
	p.To = p.From.AddDate(0, months, 0)
	if day != 0 {
		p.To = p.From.AddDate(0, 0, 1)
	}
	if name == "winter" && !p.Yearless { // that of either end of the year
		p.From = p.From.AddDate(-1, 0, 0)
	}
	return p, next - i
}

// isSurelyTime reports whether the name of a month or season, with no year, is meant as one.
func (r reader) isSurelyTime(i int, name string, day int) bool {
	if r.is(i-1, "and", "to", "of", "from", "by") && day == 0 && !r.followsDate(i-1) {
		return false // "to April", who may be a person
	}
	if r.is(i-1, leadIns...) || r.is(i-1, "the") && r.is(i-2, "in", "during", "over") {
		return true
	}
	return day != 0 && (name != "may" || dayOf(r.word(i)) == 0)
}

// followsDate reports whether the token before i is a month, or a word such as "end" that leads to one.
func (r reader) followsDate(i int) bool {
	_, months := monthsOf(r.word(i - 1))
	return months > 0 || r.is(i-1, "start", "beginning", "middle", "end", "half", "week", "month", "as")
}

// yearFirst reads 2026-06-03, 2026-06, or a year alone.
func (r reader) yearFirst(i, year int) (Period, int) {
	number := func(n int) int {
		if r.word(n) == "" || !strings.ContainsAny(r.text[r.tokens[n-1].end:r.tokens[n].start], "-/") {
			return 0
		}
		digits, _, _ := strings.Cut(r.word(n), "t")
		value, _ := strconv.Atoi(digits)
		return value
	}
	from := time.Date(year, 1, 1, 0, 0, 0, 0, r.today.Location())
	month := number(i + 1)
	if month < 1 || month > 12 {
		if !r.is(i-1, "in", "of", "during", "since", "until", "before", "after", "between") && (!r.is(i-1, "and", "to") || yearOf(r.word(i-2)) == 0) {
			return Period{}, 0
		}
		return Period{From: from, To: from.AddDate(1, 0, 0)}, 1
	}
	from = from.AddDate(0, month-1, 0)
	day := number(i + 2)
	if day < 1 || day > 31 {
		return Period{From: from, To: from.AddDate(0, 1, 0)}, 2
	}
	return Period{From: from.AddDate(0, 0, day-1), To: from.AddDate(0, 0, day)}, 3
}

func yearOf(word string) int {
	if len(word) != 4 || word[:2] != "19" && word[:2] != "20" {
		return 0
	}
	year, _ := strconv.Atoi(word)
	return year
}

func dayOf(word string) int {
	if word == "" || word[0] > '9' {
		return 0
	}
	for _, ending := range [...]string{"st", "nd", "rd", "th"} {
		word = strings.TrimSuffix(word, ending)
	}
	day, _ := strconv.Atoi(word)
	if day > 31 {
		return 0
	}
	return day
}

var monthNames = strings.Fields("january february march april may june july august september october november december")

// monthsOf returns the first month and the length of a month or of a northern season. For any other word the length is zero.
func monthsOf(word string) (first time.Month, months int) {
	switch word {
	case "spring":
		return time.March, 3
	case "summer":
		return time.June, 3
	case "autumn", "fall":
		return time.September, 3
	case "winter":
		return time.December, 3
	case "sept":
		return time.September, 1
	}
	for i, name := range monthNames {
		if word == name || word == name[:3] {
			return time.Month(i + 1), 1
		}
	}
	return 0, 0
}
