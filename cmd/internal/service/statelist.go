package service

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
)

type listState struct{}

type stateEntry struct {
	Key           string `json:"key"`
	Revision      int    `json:"revision"`
	SchemaVersion int    `json:"schema_version"`
	Bytes         int    `json:"bytes"`
	TimeMS        int64  `json:"ts_ms"`
}

func (listState) about() About { return reading(Stream, "state list", "List the state documents", "") }

func (listState) do(_ context.Context, c *call) ([]stateEntry, error) {
	entries := []stateEntry{}
	var unread error
	for node := range c.graph.Newest(fold.KindState) {
		r, err := c.ledger.State(c.graph, node.Text("name"))
		if err != nil { // the others are still listed
			unread = errors.Join(unread, err)
			continue
		}
		entries = append(entries, stateEntry{r.Key, r.Revision, r.SchemaVersion, len(r.Value), r.Origin.TimeMS})
	}
	if len(entries) == 0 {
		return entries, unread
	}
	slices.SortFunc(entries, func(x, y stateEntry) int { return strings.Compare(x.Key, y.Key) })
	return entries, partial(unread)
}

func (listState) print(out *screen.Screen, entries []stateEntry) {
	if len(entries) == 0 {
		out.Line("No state documents.")
		return
	}
	rows := [][]string{{"KEY", "REVISION", "SCHEMA", "BYTES", "SAVED"}}
	for _, e := range entries {
		rows = append(rows, []string{e.Key, strconv.Itoa(e.Revision), strconv.Itoa(e.SchemaVersion), strconv.Itoa(e.Bytes), screen.Time(e.TimeMS)})
	}
	out.Table("", rows)
}
