package service

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/memory"
)

// ShowFact asks for a fact with its versions and relations.
type ShowFact struct {
	ID string `key:"id,required" help:"the fact or the entity"`
}

func (ShowFact) about() About {
	return recalling(Stream, "facts show ID", "Show a fact with its versions, tags and links", `"$fact"`)
}

func (r ShowFact) do(ctx context.Context, c *call) (memory.Detail, error) {
	return c.memory.Show(ctx, r.ID)
}

func (ShowFact) print(out *screen.Screen, d memory.Detail) {
	expires := ""
	if d.ExpiresMS != 0 {
		expires = screen.Time(d.ExpiresMS)
	}
	out.Record(withExtra([][]string{
		{"id", d.ID}, {"entity", d.Entity}, {"title", d.Title}, {"kind", d.Kind}, {"tags", strings.Join(d.Tags, ", ")}, {"status", screen.Join("; ", string(d.Status), d.Doubt())},
		{"conflict", conflict(d.Conflicts, "forget the version that is wrong")}, {"written", factTime(d.TimeMS)}, {"expires", expires}, {"learned in", strings.Join(d.DerivedFrom, ", ")},
	}, d.Extra), d.Text)
	if len(d.Chain) > 1 {
		out.Section("Versions, oldest first", factRows(d.Chain))
	}
	out.Section("Relations", relationRows(d.Relations))
}

func conflict(others []string, advice string) string {
	if len(others) == 0 {
		return ""
	}
	return strings.Join(others, ", ") + " is live too; " + advice
}

// withExtra adds the fields that foldlog does not know. A string is shown without its quotes, unless it is empty.
func withExtra(pairs [][]string, extra map[string]json.RawMessage) [][]string {
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		var text string
		_ = json.Unmarshal(extra[name], &text)
		pairs = append(pairs, []string{name, cmp.Or(text, string(extra[name]))})
	}
	return pairs
}
