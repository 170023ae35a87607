package gitstore

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/scrub"
)

// FollowPurge carries out here the purges of a store that has this repo's
// streams, such as a fleet's. It reports false if there is none to follow.
func (r *Repo) FollowPurge(ctx context.Context, store eventlog.Reader, content eventlog.ContentReader) (followed bool, err error) {
	turn, err := r.takeSyncTurn(ctx)
	if err != nil {
		return false, err
	}
	defer turn.Close()
	err = r.lockEveryTree(ctx, func(p *purge) error {
		before, after := appended{}, appended{}
		for _, key := range recordKeys {
			stream := eventlog.Stream(key)
			if err := cmp.Or(before.read(ctx, p.works[0].writer, stream, 0), after.read(ctx, store, stream, 0)); err != nil {
				return err
			}
			if !scrub.SameStart(key, before[key], after[key]) {
				return nil
			}
		}
		var events []purgeEvent
		known := purgeLines(before[logKey])
		for _, id := range slices.Sorted(maps.Keys(purgeLines(after[logKey]))) {
			if known[id] == nil {
				events = append(events, purgeEvent{id: id})
			}
		}
		if events == nil {
			return nil
		}
		scrubber, _ := scrub.New(nil, nil)
		err := cmp.Or(p.works[0].checkPurgeable(), p.plan(ctx, scrubber, func([]git.Hash) error {
			p.trees = append(p.trees, p.head.Tree)
			p.outside = append(p.outside, func(hash string) []byte {
				data, _ := content.ReadFile(layout.Content(hash))
				return data
			})
			for _, key := range recordKeys {
				scrubber.LearnStream(key, before[key], after[key])
			}
			return nil
		}))
		if followed = err == nil && p.changesHistory(); !followed {
			return err
		}
		defer p.warnOfLeft()
		return p.originate(ctx, events...)
	})
	return followed, err
}
