package lineage

import (
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/internal/survey"
)

// summary is all that track records and scores need of some work: a few numbers for each
// patch, eval and model call that is not withdrawn, oldest first.
type summary struct {
	patches []patchRow
	evals   []evalRow
	calls   []callRow
	words   *lexicon
}

// Rows are stored as they lie in memory, so they hold no pointers. A change to
// them, or to how they are worked out, needs a new summaryVersion.
type (
	patchRow struct {
		ref    survey.Ref
		status word
		// supersedes says that it may undo another patch. Only that other patch can say whether it does.
		supersedes bool
		discarded  bool // see [standing.IsDiscarded]
		_          [2]byte
	}
	evalRow struct {
		score      float64
		ref, patch survey.Ref
		status     word
		series     word
		// counts says that it has a score, and that neither it nor its patch was set aside.
		counts        bool
		lowerIsBetter bool
		_             [6]byte
	}
	callRow struct {
		input, output, cacheRead, cacheWrite int64
		cost                                 float64 // negative if the call gives none
		ref                                  survey.Ref
		model                                word
	}
)

// extend adds nodes that are newer than all that the summary has. They come newest first.
func (d *summary) extend(s *scan, nodes iter.Seq[survey.Node]) {
	patches, evals, calls := len(d.patches), len(d.evals), len(d.calls)
	for node := range nodes {
		switch {
		case node.Tombstoned:
		case node.Kind == s.patch:
			d.patches = append(d.patches, d.patchRow(s, node))
		case node.Kind == s.eval:
			d.evals = append(d.evals, d.evalRow(s, node))
		case node.Kind == s.modelCall:
			d.calls = append(d.calls, d.callRow(s, node))
		}
	}
	slices.Reverse(d.patches[patches:])
	slices.Reverse(d.evals[evals:])
	slices.Reverse(d.calls[calls:])
}

func (d *summary) patchRow(s *scan, patch survey.Node) patchRow {
	supersedes := slices.ContainsFunc(s.out(patch.Ref), func(edge survey.Edge) bool { return edge.Rel == s.supersedes })
	row := patchRow{ref: patch.Ref, status: d.words.add(string(s.status(patch))), supersedes: supersedes}
	if patch.Status == string(fold.Rejected) {
		node := s.with(patch, "status", "metadata")
		node.ID = s.id(patch.Ref)
		row.discarded = standing.IsDiscarded(s.g, node)
	}
	return row
}

func (d *summary) evalRow(s *scan, eval survey.Node) evalRow {
	patch := s.Node(s.testedBy(eval.Ref))
	row := evalRow{ref: eval.Ref, patch: patch.Ref, status: d.words.add(eval.Status)}
	if eval.Stale || eval.Status == string(fold.Superseded) || patch.Tombstoned || patch.Status == string(fold.Rejected) {
		return row
	}
	m := measurementIn(s.Props(eval))
	if score, scored := m.value(); scored {
		row.score, row.counts, row.series, row.lowerIsBetter = score, true, d.words.add(m.series()), m.lowerIsBetter()
	}
	return row
}

func (d *summary) callRow(s *scan, node survey.Node) callRow {
	call := s.with(node, "metadata", "model")
	u := call.Usage()
	row := callRow{u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, -1, node.Ref, d.words.add(call.Text("model"))}
	if u.Cost != nil {
		row.cost = *u.Cost
	}
	return row
}

// keepAfter is the fewest new events that are worth storing the summary again.
const keepAfter = 1000

// wholeSummary returns the summary of a whole graph. It starts from the one that
// is kept with the checkpoint, if there is one, and reads only what has changed since.
func wholeSummary(s *scan) *summary {
	kept, events := s.Kept(summaryVersion)
	d, ok := decodeSummary(kept)
	if !ok {
		d, events = &summary{words: new(lexicon)}, 0
	}
	ops := uint32(s.g.Prefix(events).Version())
	if ok {
		d.revise(s, s.Changed(events), ops)
	}
	d.extend(s, func(yield func(survey.Node) bool) {
		for node := range s.Newest(s.patch, s.eval, s.modelCall) {
			if node.Creation <= ops || !yield(node) {
				return
			}
		}
	})
	if s.g.Events()-events >= keepAfter {
		s.Keep(summaryVersion, d.encode)
	}
	return d
}

// revise works out again the rows that rest on a changed node. It drops those of
// nodes that were withdrawn, or created again after the first ops.
func (d *summary) revise(s *scan, changed []bool, ops uint32) {
	d.patches = revised(s, ops, d.patches, d.patchRow, func(r *patchRow) (survey.Ref, bool) { return r.ref, changed[r.ref] })
	d.evals = revised(s, ops, d.evals, d.evalRow, func(r *evalRow) (survey.Ref, bool) { return r.ref, changed[r.ref] || changed[r.patch] })
	d.calls = revised(s, ops, d.calls, d.callRow, func(r *callRow) (survey.Ref, bool) { return r.ref, changed[r.ref] })
}

func revised[Row any](s *scan, ops uint32, rows []Row, rowOf func(*scan, survey.Node) Row, outdated func(*Row) (survey.Ref, bool)) []Row {
	kept := rows[:0]
	for i := range rows {
		ref, again := outdated(&rows[i])
		if !again {
			kept = append(kept, rows[i])
			continue
		}
		if node := s.Node(ref); !node.Tombstoned && node.Creation <= ops {
			kept = append(kept, rowOf(s, node))
		}
	}
	return kept
}
