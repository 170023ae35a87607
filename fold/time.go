package fold

import (
	"slices"
	"time"
)

// EventsBefore counts the events that precede the first one dated t or later.
// Times may go backwards in a log, so some that follow may be earlier too.
func (g *Graph) EventsBefore(t time.Time) int {
	ms := t.UnixMilli()
	return read(g, func() int {
		stretch, _ := slices.BinarySearch(g.t.Latest, ms)
		for i := uint32(stretch)*stretchEvents + 1; i <= g.limit.Events; i++ {
			if g.t.Event(i).Time >= ms {
				return int(i - 1)
			}
		}
		return g.Events()
	})
}

// AtTime returns the graph as it stood at a time. It ends before the first event
// that is dated later, so history that was imported afterwards is no part of it.
func (g *Graph) AtTime(t time.Time) *Graph {
	return g.Through(g.EventsBefore(t.Add(time.Millisecond)))
}
