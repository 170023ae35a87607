// Package when finds the times that an English text speaks of, such as "in May", "3 June 2026" or "last week".
package when

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

// Period is a stretch of time that a text names.
type Period struct {
	From, To   time.Time // To is just after its end
	Start, End int       // bytes of the text
	// Relative says that it was counted from the time of writing, so its words mean another time in another text.
	Relative bool
	// Yearless says that the text gave no year, so that of the writing stands in.
	Yearless bool
}

// Overlaps reports whether two periods share any time.
func (p Period) Overlaps(other Period) bool {
	return p.From.Before(other.To) && other.From.Before(p.To)
}

// Shifted returns the same days, some years later.
func (p Period) Shifted(years int) Period {
	p.From, p.To = p.From.AddDate(years, 0, 0), p.To.AddDate(years, 0, 0)
	return p
}

// Find returns the periods that a text names, in order. Now is when it was written.
func Find(text string, now time.Time) (periods []Period) {
	r := reader{text: text, tokens: tokenise(text), today: time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())}
	for i := 0; i < len(r.tokens); i++ {
		p, length := r.period(i)
		if length == 0 {
			continue
		}
		p.Start, p.End = r.tokens[i].start, r.tokens[i+length-1].end
		periods = r.attach(periods, p, i)
		i += length - 1
	}
	return periods
}

type token struct {
	word       string // in lower case
	start, end int
}

func tokenise(text string) (tokens []token) {
	start := -1
	for i, r := range text + " " {
		inWord := unicode.IsLetter(r) || unicode.IsDigit(r)
		if inWord && start < 0 {
			start = i
		} else if !inWord && start >= 0 {
			tokens = append(tokens, token{strings.ToLower(text[start:i]), start, i})
			start = -1
		}
	}
	return tokens
}

type reader struct {
	text   string
	tokens []token
	today  time.Time
}

func (r reader) word(i int) string {
	if i < 0 || i >= len(r.tokens) {
		return ""
	}
	return r.tokens[i].word
}

func (r reader) is(i int, words ...string) bool { return slices.Contains(words, r.word(i)) }

// attach adds the period that starts at token i, as the words before it make it.
func (r reader) attach(periods []Period, p Period, i int) []Period {
	var previous Period
	follows := len(periods) > 0 && i >= 2 && periods[len(periods)-1].End == r.tokens[i-2].end
	if follows {
		previous = periods[len(periods)-1]
	}
	_, afterUnit := unitOf(r.word(i - 2))
	switch {
	case follows && r.is(i-1, "to", "through", "until", "till", "and") && !previous.Relative:
		if previous.Yearless {
			previous = previous.Shifted(p.From.Year() - previous.From.Year())
		}
		if r.word(i-1) == "and" && !strings.HasSuffix(strings.ToLower(r.text[:previous.Start]), "between ") {
			return append(periods[:len(periods)-1], previous, p)
		}
		if previous.From.After(p.From) {
			previous = previous.Shifted(-1)
		}
		p.From, p.Start = previous.From, previous.Start
		return append(periods[:len(periods)-1], p)
	case r.is(i-1, "before") && (afterUnit || weekdayOf(r.word(i-2)) >= 0): // "the week before 3 June"
		p.From = back(p.From, r.word(i-2))
		if follows {
			p.Start, periods = previous.Start, periods[:len(periods)-1]
		}
	case r.is(i-1, "before"):
		p.From, p.To, p.Yearless = p.From.AddDate(-100, 0, 0), p.From, false
	case r.is(i-1, "after"):
		p = r.latest(p)
		p.From, p.To = p.To, p.To.AddDate(100, 0, 0)
	case r.is(i-1, "since"):
		p = r.latest(p)
		p.To = p.To.AddDate(100, 0, 0)
	}
	return append(periods, p)
}

// latest settles a period with no year on the last one that has begun.
func (r reader) latest(p Period) Period {
	if p.Yearless && p.From.After(r.today) {
		p = p.Shifted(-1)
	}
	p.Yearless = false
	return p
}

func back(from time.Time, word string) time.Time {
	u, ok := unitOf(word)
	if !ok {
		u = week
	}
	return u.add(from, -1)
}

// period reads the period that starts at a token, and says how many tokens it has. With none, the length is zero.
func (r reader) period(i int) (p Period, length int) {
	if p, length = r.date(i); length > 0 {
		return p, length
	}
	p, length = r.relative(i)
	p.Relative = true
	return p, length
}
