package main

import (
	"bufio"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// viewer compares the largest log with one a tenth its size, which already fills an export.
func (b *bench) viewer() {
	large, small := b.repo(b.events), b.repo(b.events/10)
	name, against := "Viewer at "+count(b.events), " at "+count(b.events/10)
	var sizes [2]int64
	var times [2]time.Duration
	for i, r := range [...]generated{large, small} {
		file := filepath.Join(filepath.Dir(b.bin), "view.html")
		run(r.dir, b.bin, "status") // so that it was opened before
		times[i] = run(r.dir, b.bin, "view", "-o", file).time
		sizes[i] = must(os.Stat(file)).Size()
		check(os.Remove(file))
	}
	row(name+": size of an export", megabytes(sizes[0]), megabytes(sizes[1])+against, ratio(sizes[0], sizes[1]), atMost(2))
	row(name+": time to export", show(times[0]), show(times[1])+against, ratio(times[0], times[1]), atMost(11))

	story := func(r generated) (measure func() time.Duration, stop func()) {
		cmd := exec.Command(b.bin, "-C", r.dir, "view", "--serve")
		out := must(cmd.StdoutPipe())
		check(cmd.Start())
		url := strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n'))) + "api/story?id=" + r.patch
		ask := func() {
			response, err := http.Get(url)
			check(err)
			defer response.Body.Close()
			if reply := must(io.ReadAll(response.Body)); gjson.GetBytes(reply, "answer.story.node.id").String() != r.patch {
				log.Fatalf("the viewer answered %s", reply)
			}
		}
		return func() time.Duration { return timed(ask) }, func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	}
	inLarge, stopLarge := story(large)
	defer stopLarge()
	inSmall, stopSmall := story(small)
	defer stopSmall()
	t := medians(101, inLarge, inSmall)
	row(name+": a patch's story, served", show(t[0]), show(t[1])+against, ratio(t[0], t[1]), atMost(2))
}
