package main

import (
	"fmt"

	"github.com/tidwall/gjson"
)

func (b *bench) branches() {
	b.opened()
	forks := 0
	fork := func(r generated, args ...string) (string, usage) {
		forks++
		name := fmt.Sprint("fork-", forks)
		return name, run(r.dir, b.bin, append([]string{"fork", name}, args...)...)
	}
	// apart returns a branch that has three records of its own, and lacks three of ours.
	apart := func(r generated) string {
		name, _ := fork(r)
		for _, branch := range [...]string{name, "main"} {
			run(r.dir, b.bin, "switch", branch)
			for range 3 {
				run(r.dir, b.bin, "record", "goal", "--title", "on "+branch)
			}
		}
		return name
	}
	b.flat("`fork`", 5, func(r generated) usage {
		_, u := fork(r)
		return u
	})
	b.flat("`fork --at` the middle", 3, func(r generated) usage {
		_, u := fork(r, "--at", r.patch[len("patch_"):])
		return u
	})
	b.flat("`diff` of branches a few records apart", 3, func(r generated) usage {
		u := run(r.dir, b.bin, "diff", "main", apart(r), "--json")
		expect("the count of added nodes", gjson.GetBytes(u.output, "added_nodes.#").Int(), 3)
		return u
	})
	b.flat("`merge` of such a branch", 3, func(r generated) usage {
		u := run(r.dir, b.bin, "merge", apart(r), "--json")
		expect("the count of merged events", gjson.GetBytes(u.output, "events").Int(), 6)
		return u
	})
}
