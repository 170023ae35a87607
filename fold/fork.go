package fold

// Forked returns the last event that started a branch, and whether the log has one.
func (g *Graph) Forked() (Origin, bool) {
	origin := read(g, func() Origin {
		kind := g.find("fork.created")
		for i := g.limit.Events; kind != 0 && i > 0; i-- {
			if g.t.Event(i).Kind == kind {
				return g.origin(i)
			}
		}
		return Origin{}
	})
	return origin, origin.Seq != 0
}
