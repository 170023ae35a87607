package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

const (
	maxDepth = 200 // gjson recurses without a limit of its own
	// maxLineBytes bounds memory. Only a line full of images comes near it.
	maxLineBytes = 64 << 20
	maxTypes     = 50
	noType       = "(no type)"
)

func valid(data []byte) bool { return rawjson.Validate(data, maxDepth) == nil }

// Tally counts the lines that were read.
type Tally struct {
	Lines   int            `json:"lines"`
	Unknown map[string]int `json:"unknown_lines"` // by type
	// Unreadable lines are no JSON object, or are over 64 MiB.
	Unreadable      int `json:"unreadable_lines"`
	FirstUnreadable int `json:"first_unreadable_line,omitempty"`
}

type parser interface {
	// line emits the steps that a line completes. It returns the line's type if that is unknown.
	line(line gjson.Result) (unknown string)
	// end emits what is still held.
	end()
}

// Read streams the steps of a transcript, plain or zstd, to visit, and stops at
// its first error. From is the setting at the first line, for a part of a file.
func Read(agent Agent, source io.Reader, from Setting, visit func(Step) error) (Tally, error) {
	tally := Tally{Unknown: map[string]int{}}
	buffered := bufio.NewReader(source)
	source = buffered
	if magic, _ := buffered.Peek(4); string(magic) == "\x28\xb5\x2f\xfd" {
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return tally, err
		}
		defer decoder.Close()
		source = decoder
	}
	lines := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), 64<<10)

	var failure error
	steps, homeless := 0, 0
	emit := func(step Step) {
		if step.Session == "" {
			homeless++
		} else if steps++; failure == nil {
			failure = visit(step)
		}
	}
	var p parser = &claude{emit: emit, last: Step{Setting: from}}
	if agent == Codex {
		p = &codex{emit: emit, now: Step{Setting: from}, running: map[string]string{}, polls: map[string]string{}}
	}
	var buffer []byte
	var err error
	known := 0
	for number := 1; err == nil && failure == nil; number++ {
		buffer, err = readLine(lines, buffer[:0])
		line := bytes.TrimSpace(buffer)
		if len(line) == 0 {
			continue
		}
		if tally.Lines++; len(buffer) > maxLineBytes || !rawjson.IsObject(line) || !valid(line) {
			if tally.Unreadable++; tally.Unreadable == 1 {
				tally.FirstUnreadable = number
			}
		} else if kind := plain.Clip(p.line(gjson.ParseBytes(line)), 60); kind == "" {
			known++
		} else if len(tally.Unknown) < maxTypes || tally.Unknown[kind] > 0 {
			tally.Unknown[strings.Clone(kind)]++
		} else {
			tally.Unknown["(other)"]++
		}
	}
	switch p.end(); {
	case failure != nil:
		return tally, failure
	case !errors.Is(err, io.EOF):
		return tally, fmt.Errorf("reading stopped after %s: %w", plain.Count(tally.Lines, "line"), err)
	case from.Session != "":
	case known == 0 && tally.Lines > 0:
		return tally, fmt.Errorf("%w transcript: no line of it is one that %s writes%s", eventlog.ErrInvalid, agent.Name(), tally.suggestion())
	case steps == 0 && homeless > 0:
		return tally, fmt.Errorf("%w transcript: no line names its session; is the start of the file missing?", eventlog.ErrInvalid)
	}
	return tally, nil
}

func (t Tally) suggestion() string {
	if t.Unknown["response_item"]+t.Unknown["session_meta"] > 0 {
		return "; try `foldlog import codex`"
	} else if t.Unknown["user"] > 0 {
		return "; try `foldlog import claude-code`"
	}
	return ""
}

// readLine appends a line to buffer. Of one over the limit it keeps only enough to show that.
func readLine(r *bufio.Reader, buffer []byte) ([]byte, error) {
	for {
		part, err := r.ReadSlice('\n')
		if len(buffer) <= maxLineBytes {
			buffer = append(buffer, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return buffer, err
		}
	}
}

// SubagentDir is the folder, within one named after a transcript, where Claude Code keeps the work of subagents.
const SubagentDir = "subagents"

// ReadFile is [Read] for a whole file. The steps of its subagents are woven in
// by time, since which edit a test came after decides what it tested.
func ReadFile(agent Agent, path string, visit func(Step) error) (Tally, error) {
	read := func(path string, visit func(Step) error) (Tally, error) {
		file, err := os.Open(path)
		if errors.Is(err, os.ErrNotExist) {
			return Tally{}, fmt.Errorf("file %w", eventlog.ErrNotFound)
		} else if err != nil {
			return Tally{}, err
		}
		defer file.Close()
		return Read(agent, file, Setting{}, visit)
	}
	var aside []Step
	dir := filepath.Join(strings.TrimSuffix(path, ".jsonl"), SubagentDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".jsonl") {
			_, err := read(filepath.Join(dir, entry.Name()), func(step Step) error {
				aside = append(aside, step)
				return nil
			})
			if err != nil && !errors.Is(err, eventlog.ErrInvalid) {
				return Tally{}, fmt.Errorf("subagent %s: %w", entry.Name(), err)
			}
		}
	}
	slices.SortStableFunc(aside, func(a, b Step) int { return a.Time.Compare(b.Time) })
	weave := func(due func(Step) bool) (err error) {
		for ; len(aside) > 0 && due(aside[0]) && err == nil; aside = aside[1:] {
			err = visit(aside[0])
		}
		return err
	}
	tally, err := read(path, func(step Step) error {
		if err := weave(func(s Step) bool { return s.Time.Before(step.Time) }); err != nil {
			return err
		}
		return visit(step)
	})
	if err == nil {
		err = weave(func(Step) bool { return true })
	}
	return tally, err
}
