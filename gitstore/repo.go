// Package gitstore keeps an agent in a git repository: its layout and
// manifest, the lease, boundary commits, restore, sync and branches.
//
// Recording, committing, checking and restoring from a folder need no git
// program. The network uses it when it is installed.
package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// ignored is what git must not see.
var ignored = []string{layout.Lease, layout.Head, durable.TempPrefix + "*"}

// Short names for the paths that this package uses most.
const (
	manifestPath = layout.Manifest
	identityDir  = layout.IdentityDir
	skillsDir    = layout.Skills
	journalPath  = layout.Journal
	snapshotsDir = layout.Snapshots
	configPath   = layout.Config
	leasePath    = layout.Lease
)

// Options configures a [Repo]. The zero value is the safe one.
type Options struct {
	// SegmentBytes and LockWait are as in [eventlog.FilesOptions]. The wait for
	// one of git's lock files is the shorter of LockWait and three seconds.
	SegmentBytes int64
	LockWait     time.Duration
	// Warn receives what a person should know but that stops nothing.
	Warn func(message string)
	// Progress is told how far a long step, such as a clone, has come.
	Progress func(step string, done, total int64)
}

// Repo is an agent repo, and the [eventlog.Store] of its streams.
type Repo struct {
	root   string
	agent  string
	opts   Options
	git    git.Dir
	gitErr error // why there is no repository; then the Repo only reads
	files  *eventlog.Files

	// The write lock guards these.
	prepared *git.Dir // as the first writer opened it
	seen     leaseSeen
	rules    rulesSeen
	branch   branchSeen
	list     openList

	leased atomic.Bool
}

// Open opens the agent repo in dir. It writes nothing.
func Open(dir string, opts Options) (*Repo, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if !isAgentRepo(root) {
		return nil, cmp.Or(checkCheckedOut(root), initable(fmt.Errorf("agent repo %w in %s", eventlog.ErrNotFound, root)))
	}
	r := OpenUnchecked(root, opts)
	if m, err := readManifest(root); err == nil {
		if err := m.supported(); err != nil {
			return nil, err
		}
		r.agent = m.AgentID
	}
	return r, nil
}

// OpenUnchecked opens a folder without requiring a valid agent in it, as the checks and a repair must.
func OpenUnchecked(dir string, opts Options) *Repo {
	root, _ := filepath.Abs(dir)
	r := &Repo{root: root, opts: opts}
	files := eventlog.FilesOptions{
		Segmented: r.Segmented, SegmentBytes: opts.SegmentBytes, LockWait: opts.LockWait, Warn: opts.Warn,
	}
	r.git, r.gitErr = git.Locate(root)
	if r.gitErr == nil {
		files.Local = r.git.Local()
		files.Committed = r.committedSize
		r.git.Patience = opts.LockWait
	}
	r.files = eventlog.OpenFiles(root, files)
	return r
}

// Dir returns the repo's top folder.
func (r *Repo) Dir() string { return r.root }

// AgentID returns the manifest's agent_id, or else the folder's name.
func (r *Repo) AgentID() string {
	if r.agent == "" {
		return filepath.Base(r.root)
	}
	return r.agent
}

// CacheDir returns a folder, hidden from git, whose files can always be rebuilt.
// It is empty if there is no git repository.
func (r *Repo) CacheDir() string {
	if r.gitErr != nil {
		return ""
	}
	return filepath.Join(r.git.Local(), "cache")
}

func (r *Repo) path(name string) string { return filepath.Join(r.root, filepath.FromSlash(name)) }

// readFile returns a file of the work tree, or nil if it is absent.
func (r *Repo) readFile(name string) ([]byte, error) {
	data, err := os.ReadFile(r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// ReadFile returns a file of the repo. It follows no link out of it.
func (r *Repo) ReadFile(name string) ([]byte, error) {
	data, mode, err := r.readInside(name)
	if err == nil && mode == 0 {
		err = cmp.Or(r.checkPresent(name), fmt.Errorf("%s %w", name, eventlog.ErrNotFound))
	}
	return data, err
}

func (r *Repo) exists(name string) bool {
	_, err := os.Lstat(r.path(name))
	return err == nil
}

func (r *Repo) warn(format string, args ...any) {
	if r.opts.Warn != nil {
		r.opts.Warn(fmt.Sprintf(format, args...))
	}
}

// Read implements [eventlog.Reader].
func (r *Repo) Read(ctx context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	storeapi.Reveal[eventlog.Store](ctx, r)
	if err := r.awaitMove(ctx); err != nil {
		return from, err
	}
	end, err := r.read(ctx, r.files, stream, from, visit)
	if r.moving() { // what was read may be half old and half new
		return from, eventlog.ErrReplaced
	}
	return end, err
}

// read refuses to take a stream whose committed file is absent for an empty one, and says how damage is mended.
func (r *Repo) read(ctx context.Context, files eventlog.Reader, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	if from == (eventlog.Cursor{}) {
		if err := r.checkPresent(string(stream)); err != nil {
			return from, err
		}
	}
	end, err := files.Read(ctx, stream, from, visit)
	return end, r.withRemedy(err)
}

// Segments lists the files of the event log in order.
func (r *Repo) Segments() ([]string, error) {
	names, err := r.files.Segments(eventlog.Events)
	return names, r.withRemedy(err)
}

// Close gives up the lease and releases open files.
func (r *Repo) Close() error {
	r.releaseLease()
	err := r.files.Close() // it waits for a writer that is at work
	_ = r.list.file.Close()
	return err
}
