package ingest

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// announcement is the line with which git reports a commit, such as "[main (root-commit) 1a2b3c4] Subject".
var announcement = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\[[^\]\n]+ ([0-9a-f]{7,64})\] (.*)$`) })

// commit pins the commits that git announced to the patches that they hold.
// Without any, the files were changed in some other way, and it is a patch of its own.
func (c *conversation) commit(ctx context.Context, r ledger.Recorder, amends bool) (id ledger.ID, err error) {
	announced := announcement().FindAllStringSubmatch(c.step.Text, 20)
	if announced == nil {
		return "", nil
	}
	g, subject := c.graph(ctx), title(announced[0][2])
	var held []ledger.ID
	pins := map[ledger.ID][]string{}
	for _, commit := range announced {
		for _, patch := range c.heldBy(ctx, g, commit[1], amends) {
			pins[patch] = append(pins[patch], commit[1])
			if len(pins[patch]) == 1 {
				held = append(held, patch)
			}
		}
	}
	if held == nil {
		id, err = c.propose(ctx, r, subject, nil)
		if id == "" {
			return "", err
		}
		held = append(held, id)
		for _, commit := range announced {
			pins[id] = append(pins[id], commit[1])
		}
	}
	if len(held) == 1 && pins[held[0]][0] == announced[0][1] {
		err = errors.Join(err, update(ctx, r, held[0], rawjson.Object{}.Text("title", subject)))
	}
	for _, patch := range held {
		for _, commit := range pins[patch] {
			err = errors.Join(err, r.PinCommit(ctx, patch, commit))
		}
	}
	return held[0], err
}

// heldBy returns, newest first, the uncommitted or amended patches that share a file with a
// commit. Where git cannot name its files, they are all those since the last commit.
func (c *conversation) heldBy(ctx context.Context, g *fold.Graph, commit string, amends bool) (held []ledger.ID) {
	var changed []string
	if work, live := c.project(); live {
		changed, _ = work.Changed(ctx, commit)
	}
	amended := ""
	for _, id := range slices.Backward(c.patchList(g)) {
		patch, _ := g.Node(id)
		last, files := lastCommit(patch), Files(g, id)
		if amends {
			amended = cmp.Or(amended, last)
		}
		committed := last != "" && last != amended
		switch {
		case committed && changed == nil:
			return held
		case committed || patch.Tombstoned || patch.Status() == ledger.Rejected || patch.Status() == ledger.Stale:
		case changed == nil || files == nil || slices.ContainsFunc(files, func(file string) bool { return slices.Contains(changed, file) }):
			held = append(held, id)
		}
	}
	return held
}
