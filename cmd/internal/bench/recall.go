package main

import (
	"bufio"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/eventlog"
)

// The words that the rows ask for: one that a single entity has, and one that nine lines in ten have.
const (
	rareWord   = "quokka"
	commonWord = "service"
)

// knowing makes an agent with that many entities, three relations from each, and a fact for every tenth.
func (b *bench) knowing(entities int) string {
	dir := filepath.Join(b.dir, "memory-"+count(entities))
	check(os.RemoveAll(dir))
	run("", b.bin, "init", dir)
	file := must(os.Create(filepath.Join(dir, string(eventlog.Facts))))
	w, r, lines := bufio.NewWriter(file), rand.New(rand.NewPCG(b.seed, 0)), 0
	zipf := rand.NewZipf(r, 1.1, 10, 30_000)
	put := func(words int, more, format string, args ...any) {
		if lines++; lines%10 != 0 {
			more += " " + commonWord
		}
		fmt.Fprintf(w, `{"id":"fact_%026d","ts_ms":%d,"text":"%s","derived_from":[],"supersedes":null,`, lines, 1_780_000_000_000+lines, prose(zipf, words)+more)
		fmt.Fprintf(w, format+"}\n", args...)
	}
	for i := range entities {
		more := ""
		if i == entities/2 {
			more = " " + rareWord
		}
		if put(20, more, `"title":"%s","entity":{"id":"thing-%d","type":"concept","aliases":["t%[2]d"]}`, prose(zipf, 2), i); i%10 == 0 {
			put(20, "", `"kind":"lesson"`)
		}
	}
	for i := range 3 * entities {
		put(5, "", `"relation":{"from":"thing-%d","type":"depends-on","to":"thing-%d"}`, i/3, (i/3+1+i%3*(entities/7))%entities)
	}
	check(w.Flush())
	check(file.Close())
	return dir
}

// prose makes up words, of which a few are frequent and most are rare.
func prose(zipf *rand.Zipf, words int) string {
	list := make([]string, words)
	for i := range list {
		for n := zipf.Uint64() + 70; n > 0; n /= 70 {
			list[i] += string("bdfgklmnprtvwz"[n%14]) + string("aeiou"[n/14%5])
		}
	}
	return strings.Join(list, " ")
}

func (b *bench) recalls() {
	const many, few = 100_000, 1000
	large, small := b.knowing(many), b.knowing(few)
	// ask makes sure of the answer before it times the question.
	ask := func(dir, path string, want int64, args ...string) func() time.Duration {
		if got := gjson.GetBytes(run(dir, b.bin, append(args, "--json")...).output, path).Int(); got != want {
			log.Fatalf("%s: %s is %d, not %d", strings.Join(args, " "), path, got, want)
		}
		return func() time.Duration { return run(dir, b.bin, args...).time }
	}
	ask(large, "memory.relations", 3*many, "status") // it builds the index
	zipf := rand.NewZipf(rand.New(rand.NewPCG(b.seed, 1)), 1.1, 10, 30_000)
	size := megabytes(must(os.Stat(filepath.Join(large, string(eventlog.Facts)))).Size())
	grep := func() time.Duration { return run(large, "grep", rareWord, string(eventlog.Facts)).time }
	for _, c := range []struct {
		name string
		call func(dir string) func() time.Duration
	}{
		{"a selective `recall`", func(dir string) func() time.Duration { return ask(dir, "#", 1, "recall", rareWord) }},
		{"a `recall` with a time, a subject and hops", func(dir string) func() time.Duration {
			return ask(dir, "#", 5, "recall", "t500 in May", "--hops", "2")
		}},
		{"a reverse lookup", func(dir string) func() time.Duration {
			return ask(dir, "relations.#", 3, "entity", "show", "thing-500", "--reverse")
		}},
		{"`remember`", func(dir string) func() time.Duration {
			return func() time.Duration { return run(dir, b.bin, "remember", prose(zipf, 20)+" "+commonWord).time }
		}},
	} {
		t, name := medians(41, c.call(large), c.call(small), grep), fmt.Sprintf("Memory of %s entities, %s", count(many), c.name)
		row(name+": growth", show(t[0]), show(t[1])+" at "+count(few), ratio(t[0], t[1]), atMost(3))
		row(name+": speed", show(t[0]), "grep over "+size+", "+show(t[2]), ratio(t[0], t[2]), atMost(1))
	}
	t := medians(21, ask(large, "#", 5, "recall", commonWord), grep)
	row("Memory of "+count(many)+" entities, `recall` of a word in nine lines of ten", show(t[0]), "grep "+show(t[1]), ratio(t[0], t[1]), atMost(10))
}
