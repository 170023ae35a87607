package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
)

const (
	// maxLineBytes bounds memory. Only a line full of images comes near it.
	maxLineBytes = 64 << 20
	maxTypes     = 50
	// telltaleLines is how far into a file the other agents are asked whether it is theirs.
	telltaleLines = 20
)

// Tally counts the lines that were read.
type Tally struct {
	Lines   int            `json:"lines"`
	Unknown map[string]int `json:"unknown_lines"` // by type
	// Unreadable lines are no JSON object, or are over 64 MiB.
	Unreadable      int `json:"unreadable_lines"`
	FirstUnreadable int `json:"first_unreadable_line,omitempty"`
}

func (t *Tally) countUnknown(kind string) {
	kind = plain.Clip(kind, 60)
	if len(t.Unknown) >= maxTypes && t.Unknown[kind] == 0 {
		kind = "(other)"
	}
	t.Unknown[strings.Clone(kind)]++
}

// Read streams the steps of a transcript, plain or zstd, to visit, and stops at
// its first error. From is the setting at the first line, for a part of a file.
func Read(agent Reader, source io.Reader, from steps.Setting, visit func(steps.Step) error) (Tally, error) {
	var failure error
	placed, homeless := 0, 0
	parser := agent.Parser(from, func(step steps.Step) {
		if step.Session == "" {
			homeless++
		} else if failure == nil {
			placed++
			failure = visit(step)
		}
	})
	tally, known := Tally{Unknown: map[string]int{}}, 0
	var author Agent
	err := eachLine(source, &tally, func(line gjson.Result) bool {
		unknown := parser.Line(line)
		if unknown == "" {
			known++
			return failure == nil
		}
		tally.countUnknown(unknown)
		if known == 0 && author == nil && tally.Lines <= telltaleLines {
			author = authorOf(line)
		}
		return true
	})
	parser.End()
	switch {
	case failure != nil:
		return tally, failure
	case err != nil:
		return tally, fmt.Errorf("reading stopped after %s: %w", plain.Count(tally.Lines, "line"), err)
	case from.Session != "":
	case known == 0 && tally.Lines > 0:
		err = fmt.Errorf("%w transcript: no line of it is one that %s writes", eventlog.ErrInvalid, agent.Profile().Name)
		if author != nil {
			err = remedy.Run(err, "read it as "+author.Profile().Name+"'s", "foldlog", "import", author.Profile().ID, "FILE")
		}
	case placed == 0 && homeless > 0:
		err = fmt.Errorf("%w transcript: no line names its session; is the start of the file missing?", eventlog.ErrInvalid)
	}
	return tally, err
}

// authorOf returns an agent that writes such a line, or nil.
func authorOf(line gjson.Result) Agent {
	for _, agent := range All {
		if reader, reads := agent.(Reader); reads && reader.Parser(steps.Setting{}, func(steps.Step) {}).Line(line) == "" {
			return agent
		}
	}
	return nil
}

// ReadFile is [Read] for a whole file. The steps of its subagents are woven in
// by time, since which edit a test came after decides what it tested.
func ReadFile(agent Reader, path string, visit func(steps.Step) error) (Tally, error) {
	var aside []steps.Step
	for _, file := range agent.Subagents(path) {
		_, err := readAlone(agent, file, func(step steps.Step) error {
			aside = append(aside, step)
			return nil
		})
		if err != nil && !errors.Is(err, eventlog.ErrInvalid) {
			return Tally{}, fmt.Errorf("subagent %s: %w", filepath.Base(file), err)
		}
	}
	slices.SortStableFunc(aside, func(a, b steps.Step) int { return a.Time.Compare(b.Time) })
	session := ""
	visitAside := func(step steps.Step) error {
		if step.Session == step.Subagent { // its file does not name its parent
			step.Session = cmp.Or(session, step.Session)
		}
		return visit(step)
	}
	tally, err := readAlone(agent, path, func(step steps.Step) error {
		session = step.Session
		for ; len(aside) > 0 && aside[0].Time.Before(step.Time); aside = aside[1:] {
			if err := visitAside(aside[0]); err != nil {
				return err
			}
		}
		return visit(step)
	})
	for ; len(aside) > 0 && err == nil; aside = aside[1:] {
		err = visitAside(aside[0])
	}
	return tally, err
}

func readAlone(agent Reader, path string, visit func(steps.Step) error) (Tally, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return Tally{}, fmt.Errorf("file %w", eventlog.ErrNotFound)
	}
	if err != nil {
		return Tally{}, err
	}
	defer file.Close()
	return Read(agent, file, steps.Setting{}, visit)
}
