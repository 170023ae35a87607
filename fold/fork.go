package fold

import "slices"

const forkCreated = "fork.created"

// Forked returns the last event that started a branch, and whether the log has one.
func (g *Graph) Forked() (Origin, bool) {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	forks := g.t.forksUpTo(g.limit.Events)
	if len(forks) == 0 {
		return Origin{}, false
	}
	return g.origin(forks[len(forks)-1]), true
}

func (l *landmarks) forksUpTo(event uint32) []uint32 {
	count, _ := slices.BinarySearch(l.Forks, event+1)
	return slices.Clip(l.Forks[:count])
}
