package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
)

type purge struct {
	TextFiles []string `key:"text-file" help:"a <FILE> with one text on each line; - is stdin"`
	IDs       []string `key:"id" help:"a node or fact (<ID>) that loses all of its texts"`
	Yes       bool     `key:"yes" help:"do it; it cannot be undone"`
	Push      bool     `key:"push,git" help:"also replace the remote's branches, if they have not moved; alone, for an earlier purge"`
	Remote    string   `key:"remote,git" help:"the remote's <NAME>; default the branch's own, else origin"`
}

func (purge) about() About {
	return About{
		Usage: "purge", Help: "Show where texts occur, and with --yes take them out of all history", Example: "--text-file - --yes --push",
		Caller: Shell, needs: needsLedger, syncs: true,
	}
}

func (r purge) do(ctx context.Context, c *call) (eventlog.Purged, error) {
	c.synced = true // whether the remote changes is for push alone to say
	spec := eventlog.PurgeSpec{IDs: r.IDs, DryRun: !r.Yes, Push: r.Push, Remote: r.Remote}
	for _, name := range r.TextFiles {
		texts, err := readTexts(name, c.Stdin)
		if err != nil {
			return eventlog.Purged{}, err
		}
		spec.Texts = append(spec.Texts, texts...)
	}
	if len(spec.Texts)+len(spec.IDs) == 0 && (!r.Push || !r.Yes) {
		err := remedy.Repeat(Usage("nothing is named to purge"), "give texts on stdin, one on each line", "text-file", "-")
		if r.Push {
			err = remedy.Repeat(err, "publish an earlier purge", "yes", "")
		}
		return eventlog.Purged{}, remedy.Repeat(err, "name a node or fact", "id", "ID")
	}
	report, err := c.ledger.Purge(ctx, spec)
	if err != nil && report.ID != "" && len(report.Unpushed) > 0 {
		return report, partial(err)
	}
	return report, err
}

func readTexts(name string, stdin io.Reader) (texts []string, err error) {
	const limit = 1 << 20
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			// The name stays out of the message, in case it is the text itself.
			return nil, Usage("the file of texts cannot be read: %v", errors.Unwrap(err))
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, limit+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > limit:
		return nil, Usage("the texts are over the limit of 1 MiB")
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return nil, Usage("the texts are not UTF-8; save the file as UTF-8")
	}
	lines := strings.FieldsFunc(string(envelope.TrimBOM(data)), func(r rune) bool { return r == '\n' || r == '\r' })
	texts = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(texts) == 0 {
		return nil, Usage("the file of texts is empty")
	}
	return texts, nil
}

func (r purge) print(out *screen.Screen, report eventlog.Purged) {
	if len(r.TextFiles)+len(r.IDs) > 0 {
		r.printPlaces(out, report)
	}
	if len(report.Left) > 0 {
		out.Line("Not reached:")
		printPlaces(out, report.Left)
	}
	if !r.Yes {
		if len(report.Places) > 0 {
			out.Line("Nothing was changed. Add --yes to do it, which cannot be undone.")
		}
		return
	}
	if len(report.Pushed) > 0 {
		out.Line("Replaced %s. Other clones follow at their next sync; the host may keep the old objects.", some(report.Pushed))
	} else if r.Push && len(report.Unpushed) == 0 {
		out.Line("No branch of the remote had to be replaced.")
	}
	for _, remote := range report.Unpushed {
		out.Line("%s still holds the old history, and sync sends it nothing until `foldlog purge --yes --push --remote %[1]s`.", remote)
	}
	if report.ID != "" {
		out.Line("Backups and exports are beyond reach. A key or password must still be revoked.")
	}
}

func (r purge) printPlaces(out *screen.Screen, report eventlog.Purged) {
	if len(report.Places) == 0 {
		out.Line("Found nothing to remove.")
		return
	}
	found, rewritten := "Found in", "This would rewrite"
	if r.Yes {
		found, rewritten = "Removed from", "Rewrote"
	}
	out.Line("%s %s:", found, plain.Count(len(report.Places), "place"))
	printPlaces(out, report.Places)
	if len(report.Branches) > 0 {
		out.Line("%s %s, on %s.", rewritten, plain.Count(report.Commits, "commit"), some(report.Branches))
	}
}

// printPlaces shows the first few of each kind, which come sorted.
func printPlaces(out *screen.Screen, places []eventlog.PurgePlace) {
	const shown = 8
	var rows [][]string
	for len(places) > 0 {
		kind := places[0].Kind
		count := len(places)
		if i := slices.IndexFunc(places, func(p eventlog.PurgePlace) bool { return p.Kind != kind }); i >= 0 {
			count = i
		}
		for _, p := range places[:min(count, shown)] {
			rows = append(rows, []string{"  " + kind, strings.TrimSuffix(p.Name+": "+p.Why, ": ")})
		}
		if count > shown {
			rows = append(rows, []string{"  " + kind, fmt.Sprintf("and %d more, which --json lists", count-shown)})
		}
		places = places[count:]
	}
	out.Table("", rows)
}
