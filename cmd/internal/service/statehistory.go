package service

import (
	"context"
	"strconv"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

type stateHistory struct {
	Key   string `key:"key,required" help:"its name"`
	Limit int    `key:"limit" default:"20" min:"0" help:"at most <N> revisions; 0 is no limit"`
}

func (stateHistory) about() About {
	return reading(Stream, "state history KEY", "List a document's revisions, newest first", "loop")
}

func (r stateHistory) do(_ context.Context, c *call) (history []ledger.Revision, _ error) {
	for revision, err := range c.ledger.StateHistory(c.graph, r.Key) {
		if err != nil {
			return nil, err
		}
		history = append(history, revision)
		if len(history) == r.Limit {
			break
		}
	}
	return history, nil
}

func (r stateHistory) print(out *screen.Screen, history []ledger.Revision) {
	rows := [][]string{{"REVISION", "SAVED", "BY", "EVENT", "VALUE"}}
	for _, v := range history {
		rows = append(rows, []string{strconv.Itoa(v.Revision), screen.Time(v.Origin.TimeMS), v.Origin.Actor.String(), v.Origin.EventID, plain.Clip(string(v.Value), 60)})
	}
	out.Table("", rows)
	if r.Limit > 0 && len(history) == r.Limit && history[r.Limit-1].Revision > 1 {
		out.Note("earlier revisions are left out; --limit 0 lists them")
	}
}
