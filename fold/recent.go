package fold

// recentNames remembers the numbers of the names that were last asked for. Most of what an event
// names, such as its actor, its run and its kinds, was named just before, and needs no search of the index.
type recentNames [256]recentName

type recentName struct {
	number uint32
	size   uint8
	text   [91]byte
}

// slot returns the only place where a name may be remembered.
func (r *recentNames) slot(name []byte) *recentName {
	n := len(name)
	if n == 0 {
		return &r[0]
	}
	return &r[byte(n)*37+name[0]*11+name[n/2]*5+name[n-1]]
}

// get returns the number of a name. Unless that is remembered, it asks look, which gives 0 for none.
func (r *recentNames) get(name []byte, look func([]byte) uint32) uint32 {
	slot := r.slot(name)
	if slot.number != 0 && string(slot.text[:slot.size]) == string(name) {
		return slot.number
	}
	number := look(name)
	if len(name) <= len(slot.text) {
		slot.number, slot.size = number, uint8(copy(slot.text[:], name))
	}
	return number
}

func (b *builder) intern(name []byte) uint32   { return b.recent.names.get(name, b.Intern) }
func (b *builder) findName(name []byte) uint32 { return b.recent.names.get(name, b.FindName) }
