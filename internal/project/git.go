// Package project asks the git program about the code that an agent works on.
// It changes nothing there.
package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/gitcmd"
	"github.com/foldlog/foldlog/internal/remedy"
)

// maxOutput bounds what is kept of git's answer. It is the limit of an artifact.
const maxOutput = 32 << 20

// Repo is a git work tree.
type Repo struct {
	Top   string
	env   []string
	stdin string
}

// Open finds the work tree that holds a folder.
func Open(ctx context.Context, dir string) (Repo, error) {
	if _, err := os.Stat(dir); err != nil {
		return Repo{}, fmt.Errorf("the project: %w", err)
	}
	top, err := Repo{Top: dir}.line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return Repo{}, fmt.Errorf("the project %s: %w", dir, err)
	}
	return Repo{Top: top}, nil
}

var errTooLarge = remedy.Repeat(
	fmt.Errorf("%w change: its diff is over 32 MiB; have git ignore what is generated", eventlog.ErrInvalid),
	"name the files yourself", "modifies", "PATH")

type bounded struct {
	data []byte
	over bool
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.over = len(b.data)+len(p) > maxOutput; b.over {
		return 0, errTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

func (r Repo) git(ctx context.Context, args ...string) ([]byte, error) {
	cmd := gitcmd.Command(ctx, r.Top, append([]string{"--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"}, args...)...)
	cmd.Env = slices.Concat(cmd.Env, []string{"GIT_OPTIONAL_LOCKS=0"}, r.env)
	if r.stdin != "" {
		cmd.Stdin = strings.NewReader(r.stdin)
	}
	var stdout bounded
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case err == nil:
		return stdout.data, nil
	case stdout.over:
		return nil, errTooLarge
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("reading it needs the git program, which is not on the PATH")
	case stderr.Len() == 0:
		return nil, fmt.Errorf("git %s: %w", args[0], err)
	}
	return nil, fmt.Errorf("%w: git says: %s", eventlog.ErrInvalid, cause(stderr.String()))
}

// cause picks git's first error out from among its warnings and hints.
func cause(stderr string) string {
	lines := strings.Split(stderr, "\n")
	for _, line := range lines {
		if level, text, _ := strings.Cut(line, ": "); level == "error" || level == "fatal" {
			return text
		}
	}
	return lines[0]
}

func (r Repo) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.git(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Commit returns the full hash of the commit that a name stands for.
func (r Repo) Commit(ctx context.Context, name string) (string, error) {
	hash, err := r.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil || strings.HasPrefix(hash, "^") {
		return "", fmt.Errorf("commit %.80q %w in %s", name, eventlog.ErrNotFound, r.Top)
	}
	return hash, nil
}

// Changed returns the files that a commit changes, under both names if renamed. It has none for a merge.
func (r Repo) Changed(ctx context.Context, commit string) (files []string, err error) {
	out, err := r.git(ctx, "diff-tree", "-r", "--root", "--no-commit-id", "--no-renames", "--name-only", "-z", "--end-of-options", commit, "--")
	if len(out) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), nil
}

// Head returns the commit that a project is at.
func Head(ctx context.Context, dir string) (string, error) {
	r, err := Open(ctx, dir)
	if err != nil {
		return "", err
	}
	return r.Commit(ctx, "HEAD")
}

// SameHash reports whether two hashes agree, where either may be cut to four digits or more.
func SameHash(a, b string) bool {
	n := min(len(a), len(b))
	return n >= 4 && strings.EqualFold(a[:n], b[:n])
}
