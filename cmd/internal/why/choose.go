package why

import (
	"cmp"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/project"
)

// choose picks the edit that wrote a line.
func (q *inquiry) choose(claims []claim, origin project.Origin) claim {
	most := slices.MaxFunc(claims, func(a, b claim) int { return a.evidence - b.evidence }).evidence
	return slices.MinFunc(claims, func(a, b claim) int {
		return cmp.Or(q.doubt(a, origin, most)-q.doubt(b, origin, most), compareWriters(a, b), a.origin.Seq-b.origin.Seq, b.evidence-a.evidence)
	})
}

// doubt weighs what speaks against a claim. Each reason outweighs all those below it together.
func (q *inquiry) doubt(c claim, origin project.Origin, mostEvidence int) (doubt int) {
	patch := q.patchOf(c)
	for _, holds := range []bool{
		patch.Tombstoned || patch.Status() == fold.Rejected,
		2*c.evidence < mostEvidence,
		c.declared(),
		c.declared() && !project.Pins(patch, origin.Commit),
		!q.before(c.record.ID, origin),
		c.declared() && patch.Status() != fold.Promoted,
		c.repeats(),
		c.elsewhere,
	} {
		doubt *= 2
		if holds {
			doubt++
		}
	}
	return doubt
}

// compareWriters puts first the likelier of two claims that are equally in doubt.
func compareWriters(a, b claim) int {
	earlier := cmp.Compare(a.origin.TimeMS, b.origin.TimeMS)
	switch {
	case !a.repeats() && 5*min(a.evidence, b.evidence) < 4*max(a.evidence, b.evidence):
		return b.evidence - a.evidence
	case a.repeats() && a.record.Text("base_project_ref", "commit") == b.record.Text("base_project_ref", "commit"):
		return earlier // the later only repeats it, as a second diff against one commit does
	}
	return -earlier // the later wrote it again
}
