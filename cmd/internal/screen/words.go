package screen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/internal/plain"
)

// Short fits a text in a table's cell.
func Short(text string) string { return plain.Clip(plain.Line(text), 80) }

// Time gives a time to the minute, in UTC.
func Time(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02 15:04") }

// Day gives a date, in UTC.
func Day(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.DateOnly) }

// Commit abbreviates a hash.
func Commit(hash string) string { return hash[:min(10, len(hash))] }

// Counts lists the named counts, the largest first.
func Counts[K ~string](of map[K]int) string {
	largestFirst := func(x, y K) int { return cmp.Or(of[y]-of[x], cmp.Compare(x, y)) }
	var parts []string
	for _, key := range slices.SortedFunc(maps.Keys(of), largestFirst) {
		if key != "" {
			parts = append(parts, fmt.Sprintf("%d %s", of[key], key))
		}
	}
	return strings.Join(parts, ", ")
}

// Aside puts a text in parentheses after a space, unless it is empty.
func Aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// Join joins the parts that are not empty.
func Join[S ~string](separator string, parts ...S) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, string(part))
		}
	}
	return strings.Join(present, separator)
}
