package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Layout is what [Init] needs to know about a new agent.
type Layout struct {
	// Agent is its id. Empty means the folder's name.
	Agent string
	// SingleFile keeps the log in one file, for runtimes that do not read segments.
	SingleFile bool
}

// attributes stop git from converting the line endings of what is hashed or only appended to.
var attributes = []string{
	"/state/events.jsonl -text", "/state/events/** -text", "/memory/facts.jsonl -text",
	"/journal/JOURNAL.md -text", "/identity/** -text", "/artifacts/** -text",
}

// Init makes dir a complete, committed agent repo, and opens it. It keeps what
// is there and adds what is missing, so it is safe to repeat, in an existing
// git repository, and on another runtime's files. A folder that it creates is
// private to its owner.
func Init(ctx context.Context, dir string, layout Layout, opts Options) (*Repo, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := layout.check(root); err != nil {
		return nil, err
	}
	if _, err := makePrivate(root); err != nil {
		return nil, err
	}
	_, err = git.Locate(root)
	if errors.Is(err, git.ErrNoRepo) {
		_, err = git.Init(root)
	}
	if err != nil {
		return nil, err
	}
	r := OpenUnchecked(root, opts)
	existing, _ := readManifest(root) // check has reported any fault but its absence
	r.agent = cmp.Or(layout.Agent, existing.AgentID, filepath.Base(root))
	err = r.locked(ctx, func(w *writer) error { return w.initialise(ctx, layout.SingleFile) })
	if err = errors.Join(err, r.Close()); err != nil {
		return nil, err
	}
	return Open(root, opts)
}

func (l Layout) check(root string) error {
	if plain.HasControl(l.Agent) || len(l.Agent) > 200 {
		return fmt.Errorf("%w agent id %q: it must be one short line", eventlog.ErrInvalid, plain.Clip(l.Agent, 60))
	}
	m, err := readManifest(root)
	switch {
	case errors.Is(err, eventlog.ErrNotFound):
		return nil
	case err != nil && !errors.Is(err, eventlog.ErrInvalid):
		return err
	case err != nil || m.SpecVersion == 0:
		return fmt.Errorf("%s %w and is not a GASP manifest; keep the agent in a folder of its own", filepath.Join(root, manifestPath), eventlog.ErrExists)
	case l.Agent != "" && l.Agent != m.AgentID:
		return fmt.Errorf("%w: %s is already the agent %q", eventlog.ErrConflict, root, m.AgentID)
	}
	return m.supported()
}

// makePrivate creates a folder that only its owner can read, unless it exists.
func makePrivate(dir string) (created bool, err error) {
	if err := durable.MkdirAll(filepath.Dir(dir)); err != nil {
		return false, err
	}
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, durable.SyncDir(filepath.Dir(dir))
}

func (w *writer) initialise(ctx context.Context, singleFile bool) error {
	r := w.repo
	if committed, err := r.Committed(manifestPath); err != nil || len(committed) > 0 {
		return err
	}
	if err := r.idle(); err != nil {
		return err
	}
	if err := r.createMissing(singleFile); err != nil {
		return err
	}
	// Our lines go into the committed and the working text apart, so that an
	// edit of someone else's is neither committed nor lost.
	var rules []storeapi.File
	for name, lines := range map[string][]string{".gitignore": ignored, ".gitattributes": attributes} {
		work, err := r.readFile(name)
		if err != nil {
			return err
		}
		committed, err := r.Committed(name)
		if err != nil {
			return err
		}
		if err := durable.WriteFile(r.path(name), git.WithLines(work, lines), 0o666); err != nil {
			return err
		}
		rules = append(rules, storeapi.File{Path: name, Data: git.WithLines(committed[name], lines)})
	}
	_, err := w.Commit(ctx, "init: agent "+plain.Line(r.agent)+"\n", rules)
	return err
}

func (r *Repo) createMissing(singleFile bool) error {
	create := func(name, text string) error {
		if _, err := os.Lstat(r.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return durable.WriteFile(r.path(name), []byte(text), 0o666)
	}
	name := plain.Markdown(r.agent)
	identity, err := r.identity()
	if _, absent := os.Stat(r.path(manifestPath)); err == nil && len(identity) == 0 && absent != nil {
		identity = []IdentityFile{{Path: identityDir + "/IDENTITY.md", Text: fmt.Sprintf(identityTemplate, name)}}
		err = create(identity[0].Path, identity[0].Text)
	}
	if err != nil {
		return err
	}
	block, err := yaml.Marshal(manifest{SpecVersion: 1, AgentID: r.agent, IdentityHash: identityHash(identity)})
	if err != nil {
		return err
	}
	block = append(block, "executor: "+configPath+"\n"...)
	if !singleFile {
		block = append(block, segmentsLine+"\n"...)
	}
	return errors.Join(
		create(configPath, configTemplate),
		create(journalPath, journalHeading),
		create(string(eventlog.Facts), ""),
		create(string(eventlog.Events), ""),
		create(manifestPath, fmt.Sprintf(strings.ReplaceAll(manifestTemplate, "'", "`"), name, block)),
	)
}

const manifestTemplate = `# %s

'''yaml
%s'''

This repository is the durable state of an agent, in the GASP format. Clone it and fold its log to restore the agent.

| Path | Holds |
|---|---|
| 'state/' | the event log: append-only, and the source of truth |
| 'identity/' | who the agent is; changed only when a person approves |
| 'skills/' | what it can do, one 'SKILL.md' to a folder |
| 'memory/facts.jsonl' | what it has learned |
| 'journal/JOURNAL.md' | one entry for each run |
| '.agent/config.toml' | the model that runs it |
`

const identityTemplate = "# %s\n\nSay here who this agent is, what it is for, and what it must never do.\n" +
	"After an edit, record its approval with `foldlog identity update`.\n"

const configTemplate = `# The model that runs this agent. Swapping it changes no other file.
[executor]
provider = ""
model = ""
`
