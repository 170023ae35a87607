package main

import (
	"fmt"
	"time"
)

// briefings measures `context`, which a hook waits for at the start of every conversation.
func (b *bench) briefings() {
	call := func(r generated) func() time.Duration {
		run(r.dir, b.bin, "context") // so that it was opened before
		return func() time.Duration { return run(r.dir, b.bin, "context").time }
	}
	t := medians(21, call(b.repo(b.events)), call(b.repo(b.events/10)))
	row(fmt.Sprintf("New process at %s, `context`: growth", count(b.events)), show(t[0]), show(t[1])+" at "+count(b.events/10), ratio(t[0], t[1]), atMost(2))
}
