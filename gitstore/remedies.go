package gitstore

import (
	"errors"
	"fmt"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/remedy"
)

func repairable(err error) error {
	return remedy.Run(err, "see how it can be mended", "foldlog", "repair")
}

func initable(err error) error { return remedy.Run(err, "create one", "foldlog", "init") }

func approvable(err error) error {
	return remedy.Run(err, "approve the edit", "foldlog", "identity", "update", "--approved-by", "NAME", "--reason", "TEXT")
}

// attachable says how to leave a detached HEAD without losing its records.
func attachable(err error) error {
	err = remedy.Run(err, "keep it as a branch", "foldlog", "fork", "NAME")
	return remedy.Run(err, "go on there", "foldlog", "switch", "NAME")
}

// withRemedy adds the remedy to damage in a stream that a repair can mend, and leaves any other error as it is.
func (r *Repo) withRemedy(err error) error {
	damage, damaged := errors.AsType[*eventlog.DamageError](err)
	switch {
	case !damaged || !isStream(damage.File) || errors.Is(err, envelope.ErrNewer):
		return err
	case damage.Line > 0:
		return repairable(r.abortable(err))
	}
	cause := r.checkPresent(damage.File)
	if cause == nil && r.gitErr == nil {
		cause = r.idle() // a stopped rebase can leave a gap between segments
	}
	for _, mend := range eventlog.Remedies(cause) {
		err = mend.On(err)
	}
	return err
}

// abortable offers to undo a git command that stopped at a conflict, since its markers are the likely damage.
func (r *Repo) abortable(err error) error {
	command := r.git.Busy()
	if r.gitErr != nil || command == "" || command == "bisect" {
		return err
	}
	return remedy.Run(err, "undo the git "+command+" that has stopped", "git", "-C", r.root, command, "--abort")
}

// errAbsent is the error for a committed file that the work tree lacks.
func errAbsent(name string, sparse bool) error {
	if sparse {
		err := &eventlog.DamageError{File: name, Cause: errors.New("it is committed, but this sparse checkout leaves it out")}
		return remedy.Run(err, "check it out", "git", "sparse-checkout", "disable")
	}
	return repairable(&eventlog.DamageError{File: name, Cause: errors.New("it is committed, but missing from the working copy")})
}

// checkPresent fails if the work tree lacks a stream or attached content that HEAD has.
func (r *Repo) checkPresent(name string) error {
	if r.gitErr != nil || !isStream(name) && !isContent(name) || r.exists(name) {
		return nil
	}
	return r.do(func(s *session) error {
		entry, err := s.Lookup(s.head.Tree, name)
		if err != nil || entry.Hash.IsZero() {
			return err
		}
		return errAbsent(name, s.Sparse())
	})
}

// checkCheckedOut fails for a folder that shows no agent although its HEAD holds one.
func checkCheckedOut(dir string) error {
	s, err := OpenUnchecked(dir, Options{}).session()
	if err != nil {
		return nil // no repository that we can read, so no agent of ours
	}
	defer s.Close()
	log, _ := s.Lookup(s.head.Tree, string(eventlog.Events))
	if log.Hash.IsZero() {
		return nil
	}
	err = fmt.Errorf("%w: %s has a committed agent whose files are not checked out", eventlog.ErrConflict, dir)
	if s.Sparse() {
		return remedy.Run(err, "check them out", "git", "-C", dir, "sparse-checkout", "disable")
	}
	return remedy.Run(err, "check them out", "git", "-C", dir, "checkout", "HEAD", "--", ".")
}
