package gitstore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Status is how a repo stands against git.
type Status struct {
	Branch string `json:"branch"` // empty when HEAD is detached
	Commit string `json:"commit"` // empty before the first
	// UncommittedEvents counts the log's lines that no commit holds.
	UncommittedEvents int `json:"uncommitted_events"`
	// UncommittedFacts does the same for the facts.
	UncommittedFacts int `json:"uncommitted_facts"`
	// Upstream is the remote branch that sync uses; empty with no remote.
	Upstream        string `json:"upstream"`
	UnpushedCommits int    `json:"unpushed_commits"`
	Segments        int    `json:"segments"`
	LogBytes        int64  `json:"log_bytes"`
	// Incomplete says that something acknowledged is missing, or that a commit
	// would not bring it all to a restore. A warning gives the cause.
	Incomplete bool `json:"incomplete"`
	// Warnings says what needs a person's attention, and what to do.
	Warnings []string `json:"warnings"`
}

// adviseSegmentsAt leaves time to act before git hosts refuse the file, at 100 MiB.
const adviseSegmentsAt = 32 << 20

// Status reports on the repo. Its cost does not grow with the log.
func (r *Repo) Status() (Status, error) {
	status := Status{Warnings: []string{}}
	if err := r.logStatus(&status); err != nil {
		return status, err
	}
	declared, actual, err := r.IdentityHash()
	if err != nil {
		status.advise(err)
	} else if declared != "" && declared != actual {
		status.advise(approvable(fmt.Errorf("identity/ does not match the hash in %s", manifestPath)))
	}
	if errors.Is(r.gitErr, git.ErrNoRepo) {
		status.advise(initable(errors.New("this folder is not a git repository, so nothing can be recorded")))
		return status, nil
	}
	return inSession(r, func(s *session) (Status, error) {
		status.Branch = s.branch()
		if !s.head.Hash.IsZero() {
			status.Commit = s.head.Hash.String()
		}
		if err := r.idle(); err != nil {
			status.advise(err)
		} else if status.Branch == "" {
			status.advise(attachable(errors.New("HEAD is detached, so what is recorded here is on no branch")))
		}
		if kept, _ := os.ReadDir(r.quarantineDir()); len(kept) > 0 {
			status.warn("%s holds what was set aside after a crash or a repair (files: %d); look, then remove them", r.quarantineDir(), len(kept))
		}
		for _, remote := range r.unpushedRemotes() {
			status.advise(errUnpushed(remote))
		}
		s.warnOfUncommittedRules(&status)
		err := errors.Join(s.countUncommitted(&status), s.countUnpushed(&status))
		s.warnOfVanished(&status)
		return status, err
	})
}

func (s *Status) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// advise adds a warning that ends with the error's remedies.
func (s *Status) advise(err error) { s.Warnings = append(s.Warnings, remedy.Line(err)) }

// lacks is advise for something that a restore would not bring.
func (s *Status) lacks(err error) {
	s.Incomplete = true
	s.advise(err)
}

func (r *Repo) logStatus(status *Status) error {
	segments, err := r.Segments()
	if err != nil {
		return err
	}
	status.Segments = len(segments)
	for _, name := range segments {
		if info, err := os.Stat(r.path(name)); err == nil {
			status.LogBytes += info.Size()
		}
	}
	segmented, err := r.Segmented()
	if !segmented && status.LogBytes > adviseSegmentsAt {
		large := fmt.Errorf("the log is one file of %d MiB, and git hosts refuse 100", status.LogBytes>>20)
		status.advise(remedy.Run(large, "go on in further files", "foldlog", "segments", "enable"))
	}
	return err
}

// trustSizeAbove is more than any segment holds. A smaller file is compared with its commit, because new
// records can have the very size of those that git took away. A larger one is compared only if its size does not fit.
const trustSizeAbove = 16 << 20

// countUncommitted counts the events and facts that HEAD lacks.
func (s *session) countUncommitted(status *Status) error {
	first, err := s.lastSegment(s.head.Tree)
	if err == nil {
		err = s.checkSealed(first)
	}
	if errors.Is(err, eventlog.ErrDamaged) {
		status.lacks(err)
		err = nil
	}
	var counted backlog
	if err == nil {
		counted, err = s.countBacklog(first, status)
		status.UncommittedEvents = counted.Events
	}
	if err != nil {
		return err
	}
	err = s.countLines(string(eventlog.Facts), status, func([]byte) { status.UncommittedFacts++ })
	return errors.Join(err, s.warnOfContent(status, counted.Content))
}

// countLines calls count for each line of a file that HEAD lacks.
func (s *session) countLines(name string, status *Status, count func(line []byte)) error {
	entry, err := s.Lookup(s.head.Tree, name)
	if err != nil {
		return err
	}
	size, err := s.BlobSize(entry.Hash)
	if err != nil {
		return err
	}
	var rest io.Reader
	if file, err := os.Open(s.repo.path(name)); err == nil {
		defer file.Close()
		var end [2]byte
		if _, err := file.ReadAt(end[:], size-2); size > trustSizeAbove && err == nil && string(end[:]) == "}\n" {
			rest = io.NewSectionReader(file, size, 1<<62)
		}
	}
	if rest == nil {
		g, err := s.growing(name)
		if err != nil {
			return err
		}
		defer g.close()
		rest = g.uncommitted()
		if !g.extends {
			status.lacks(g.rewritten())
		}
	}
	return envelope.Lines(rest, func(line []byte) error {
		if !envelope.Blank(line) {
			count(line)
		}
		return nil
	})
}

func (s *session) countUnpushed(status *Status) error {
	up, err := s.upstream("")
	if err != nil {
		return nil // there is nowhere to push to
	}
	status.Upstream = up.remote + "/" + up.branch
	theirs, err := s.Resolve(up.tracking())
	if err != nil {
		return err
	}
	ahead, _, err := s.Since(s.head.Hash, theirs.Hash)
	status.UnpushedCommits = len(ahead)
	return err
}

// upstream is the remote branch that the current one is published as.
type upstream struct{ remote, branch string }

func (u upstream) tracking() string { return git.Remotes + u.remote + "/" + u.branch }

func (s *session) upstream(remote string) (upstream, error) {
	branch := s.branch()
	if branch == "" {
		return upstream{}, attachable(fmt.Errorf("%w: HEAD is detached", eventlog.ErrConflict))
	}
	configured := s.Setting("branch", branch, "remote")
	if configured == "." {
		configured = ""
	}
	up := upstream{remote: cmp.Or(remote, configured, "origin"), branch: branch}
	if err := git.CheckName("remote", up.remote); err != nil {
		return up, err
	}
	if s.Setting("remote", up.remote, "url") == "" {
		return up, remedy.Run(fmt.Errorf("remote %q %w", up.remote, eventlog.ErrNotFound), "add it", "git", "remote", "add", up.remote, "URL")
	}
	// The remote of a project lends an agent one branch. Its others are the project's.
	if only := s.Setting("remote", up.remote, "onlyBranch"); only != "" && only != branch {
		return up, fmt.Errorf("%w: only the branch %s syncs with %s, and this is %s", eventlog.ErrConflict, only, up.remote, branch)
	}
	return up, nil
}

func (r *Repo) quarantineDir() string { return filepath.Join(r.git.Local(), "quarantine") }
