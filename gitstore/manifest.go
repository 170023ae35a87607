package gitstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/storeapi"
)

const (
	segmentsLine     = "log_segments: 1"
	maxManifestBytes = 1 << 20
)

// manifest is the first fenced block of AGENT.md.
type manifest struct {
	SpecVersion  int    `yaml:"spec_version"`
	AgentID      string `yaml:"agent_id"`
	IdentityHash string `yaml:"identity_hash"`
}

// manifestText is AGENT.md as lines, with the block at lines[start:end].
type manifestText struct {
	lines      []string
	start, end int
}

func splitManifest(text []byte) manifestText {
	m := manifestText{lines: slices.Collect(strings.Lines(string(text)))}
	fence := func(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " \ufeff"), "```") }
	if open := slices.IndexFunc(m.lines, fence); open >= 0 {
		if length := slices.IndexFunc(m.lines[open+1:], fence); length >= 0 {
			m.start, m.end = open+1, open+1+length
		}
	}
	return m
}

func (m manifestText) block() []string { return m.lines[m.start:m.end] }

// with returns the text with one key of the block set, and nothing else changed.
func (m manifestText) with(key, value string) ([]byte, error) {
	if m.start == 0 {
		return nil, errNoBlock
	}
	line := key + ": " + value + "\n"
	if strings.HasSuffix(m.lines[m.start-1], "\r\n") {
		line = key + ": " + value + "\r\n"
	}
	lines := slices.Clone(m.lines)
	if i := slices.IndexFunc(m.block(), func(line string) bool { return strings.HasPrefix(line, key+":") }); i >= 0 {
		lines[m.start+i] = line
	} else {
		lines = slices.Insert(lines, m.end, line)
	}
	return []byte(strings.Join(lines, "")), nil
}

var errNoBlock = fmt.Errorf("%w %s: it has no fenced YAML block with spec_version and agent_id", eventlog.ErrInvalid, manifestPath)

func parseManifest(text []byte) (m manifest, err error) {
	if len(text) > maxManifestBytes {
		return m, errLargeManifest
	}
	split := splitManifest(text)
	if split.start == 0 {
		return m, errNoBlock
	}
	if err := yaml.Unmarshal([]byte(strings.Join(split.block(), "")), &m); err != nil {
		return m, fmt.Errorf("%w %s: its first fenced block: %w", eventlog.ErrInvalid, manifestPath, err)
	}
	return m, nil
}

var errLargeManifest = fmt.Errorf("%w %s: it is over the limit of %d MiB", eventlog.ErrInvalid, manifestPath, maxManifestBytes>>20)

func readManifestText(root string) ([]byte, error) {
	path := filepath.Join(root, manifestPath)
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > maxManifestBytes {
		return nil, errLargeManifest
	}
	return os.ReadFile(path)
}

func readManifest(root string) (manifest, error) {
	text, err := readManifestText(root)
	if errors.Is(err, fs.ErrNotExist) {
		return manifest{}, fmt.Errorf("%s %w: this is not an agent repo", manifestPath, eventlog.ErrNotFound)
	}
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(text)
}

func (m manifest) supported() error {
	if m.SpecVersion > 1 {
		return &eventlog.DamageError{File: manifestPath, Cause: fmt.Errorf("spec_version %d needs a newer version of foldlog", m.SpecVersion)}
	}
	return nil
}

// Segmented reports whether the manifest declares log segments.
func (r *Repo) Segmented() (bool, error) {
	text, err := readManifestText(r.root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return declaresSegments(text)
}

func declaresSegments(text []byte) (declared bool, err error) {
	m := splitManifest(text)
	for i, line := range m.block() {
		line = strings.TrimRight(line, " \t\r\n")
		if line == segmentsLine {
			declared = true
		} else if strings.HasPrefix(strings.TrimLeft(line, " \t\"'"), "log_segments") {
			cause := fmt.Errorf("%q is not a form of log segments that this version knows; it needs the exact line `%s`", line, segmentsLine)
			return false, &eventlog.DamageError{File: manifestPath, Line: m.start + i + 1, Cause: cause}
		}
	}
	return declared, nil
}

// EnableSegments declares log segments in the manifest, in a commit of its own,
// and returns that commit; it is empty if they were declared already. A runtime
// without the extension will then see only the first segment.
func (r *Repo) EnableSegments(ctx context.Context) (commit string, err error) {
	err = r.locked(ctx, func(w *writer) error {
		if err := r.idle(); err != nil {
			return err
		}
		file, err := r.editManifest("log_segments", "1")
		if err != nil {
			return err
		}
		// The log stays out, so that a run that has finished in it still gets a commit of its own.
		commitIt := w.commitFiles
		if committed, err := r.Committed(manifestPath); err != nil {
			return err
		} else if len(committed) == 0 { // the manifest's first commit brings the rest of the agent
			commitIt = w.Commit
		}
		// The commit comes first: no segment may be committed without the line.
		if commit, err = commitIt(ctx, "segments: enable\n", []storeapi.File{file.committed}); err != nil {
			return err
		}
		return durable.WriteFile(r.path(manifestPath), file.work, 0o666)
	})
	return commit, err
}

// manifestEdit is one change to the manifest, made to its committed and its
// working text apart, so that another edit is neither committed nor lost.
type manifestEdit struct {
	committed storeapi.File
	work      []byte
}

func (r *Repo) editManifest(key, value string) (edit manifestEdit, err error) {
	work, err := r.readFile(manifestPath)
	if err != nil {
		return edit, err
	}
	committed, err := r.Committed(manifestPath)
	if err != nil {
		return edit, err
	}
	if committed[manifestPath] == nil {
		committed[manifestPath] = work
	}
	if edit.work, err = splitManifest(work).with(key, value); err != nil {
		return edit, err
	}
	edit.committed.Path = manifestPath
	edit.committed.Data, err = splitManifest(committed[manifestPath]).with(key, value)
	return edit, err
}
