package service

import (
	"context"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
)

type setState struct {
	Key           string   `key:"key,required" help:"its name"`
	Value         anyJSON  `key:"value,required,stdin" help:"the document"`
	IfRevision    *int     `key:"if-revision" help:"refuse unless the document is at revision <N>; 0 means absent"`
	SchemaVersion int      `key:"schema-version" help:"the version of its schema (<N>), which may only rise"`
	Ephemeral     []string `key:"ephemeral" help:"a dotted <PATH> never to write, which holds for later calls that give none"`
}

type savedState struct {
	ID       ledger.ID `json:"id"`
	Key      string    `json:"key"`
	Revision int       `json:"revision"`
}

func (setState) about() About {
	return recording(Stream, "state set KEY [VALUE]", "Save a JSON document, by default from stdin, and print its revision", "loop --if-revision 3 < loop.json")
}

func (r setState) do(ctx context.Context, c *call) (savedState, error) {
	// An empty path leaves a list that is empty and not nil, which clears the setting.
	ephemeral := slices.DeleteFunc(r.Ephemeral, func(path string) bool { return path == "" })
	revision, err := c.recorder.SetState(ctx, ledger.StateChange{
		Key: r.Key, Value: []byte(r.Value), IfRevision: r.IfRevision, SchemaVersion: r.SchemaVersion, Ephemeral: ephemeral,
	})
	return savedState{ledger.ID("state:" + r.Key), r.Key, revision}, err
}

func (setState) print(out *screen.Screen, saved savedState) { out.Line("%d", saved.Revision) }
