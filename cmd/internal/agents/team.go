package agents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/gitcmd"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/worktree"
	"github.com/foldlog/foldlog/ledger"
)

// teamBranch is the branch of a project's remote on which its memory travels. It shares no commit with the project.
const teamBranch = "foldlog"

// Team says how a set-up tied the memory to the project's remote.
type Team struct {
	Remote string `json:"remote"` // its name in the project
	Branch string `json:"branch"`
	// Sends is false for a clone that only receives the team's memory.
	Sends bool `json:"sends"`

	url       string
	published bool // the remote has the branch
}

var errNoAgent = fmt.Errorf("%w: the remote has a branch named %s, which holds no agent", ledger.ErrConflict, teamBranch)

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := gitcmd.Command(ctx, dir, args...)
	cmd.Env = append(cmd.Env, "GIT_DEFAULT_REF_FORMAT=files", "GIT_DEFAULT_HASH=sha1") // these outrank the user's defaults
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		cause, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return "", fmt.Errorf("git: %s (%w)", cause, err)
	}
	return strings.TrimSpace(string(output)), nil
}

// findTeam returns the team that a set-up joins, or nil. Unless asked to share, it
// joins only one that the clone already knows of, to receive, and only with a new agent repo.
func (s Setup) findTeam(ctx context.Context, r Registration) (*Team, error) {
	if _, absent := os.Stat(r.Repo); !s.Team && (absent == nil || s.Repo != "") {
		return nil, nil
	}
	team := &Team{Remote: "origin", Branch: teamBranch, Sends: s.Team}
	names, _ := git(ctx, r.Project, "remote") // a folder that is not in git has none
	if remotes := strings.Fields(names); len(remotes) == 1 {
		team.Remote = remotes[0]
	}
	if !s.Team && !holdsAgent(ctx, r.Project, "refs/remotes/"+team.Remote+"/"+teamBranch) {
		return nil, nil
	}
	if !slices.Contains(strings.Fields(names), team.Remote) {
		missing := fmt.Errorf("a remote for the memory to travel in %w: the project has none named origin", ledger.ErrNotFound)
		return nil, remedy.Run(missing, "add one", "git", "remote", "add", "origin", "URL")
	}
	var err error
	team.url, err = git(ctx, r.Project, "remote", "get-url", "--", team.Remote)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(team.url) && !strings.Contains(team.url, ":") {
		top, _ := git(ctx, r.Project, "rev-parse", "--show-toplevel")
		team.url = filepath.Join(worktree.Counterpart(filepath.FromSlash(top)), team.url)
	}
	tip, err := git(ctx, r.Project, "ls-remote", "--", team.url, "refs/heads/"+teamBranch)
	if err != nil {
		return nil, fmt.Errorf("the team's memory is in %s, which cannot be reached: %w", team.Remote, err)
	}
	team.published = tip != ""
	if !team.published && !s.Team {
		return nil, nil
	}
	return team, nil
}

func holdsAgent(ctx context.Context, dir, commit string) bool {
	_, err := git(ctx, dir, "cat-file", "-e", commit+":state/events.jsonl")
	return err == nil
}

// bring clones the team's memory, and nothing of the project, if there is no agent repo yet.
func (t *Team) bring(ctx context.Context, repo string) error {
	if _, absent := os.Stat(repo); absent == nil || !t.published {
		return nil
	}
	return durable.Folder(repo, func(draft string) error {
		_, err := git(ctx, "", "clone", "--quiet", "--no-local", "--no-tags", "--single-branch", "--branch="+teamBranch, "--origin=origin",
			"--config=core.autocrlf=false", "--", t.url, draft)
		if err == nil && !holdsAgent(ctx, draft, "HEAD") {
			return errNoAgent
		}
		return err
	})
}

// tie makes an agent repo follow the team's branch, and no other.
func (t *Team) tie(ctx context.Context, repo string) error {
	origin, _ := git(ctx, repo, "remote", "get-url", "origin")
	if origin != "" && origin != t.url && !sameFile(origin, t.url) {
		taken := fmt.Errorf("%w: the agent repo already syncs with another remote", ledger.ErrConflict)
		return remedy.Run(taken, "leave that one", "git", "-C", repo, "remote", "remove", "origin")
	}
	if origin != "" {
		_, err := git(ctx, repo, "config", "remote.origin.onlyBranch", teamBranch)
		return err
	}
	if _, err := git(ctx, repo, "branch", "--move", teamBranch); err != nil {
		return err
	}
	_, guarded := git(ctx, repo, "config", "remote.origin.onlyBranch", teamBranch)
	_, fetches := git(ctx, repo, "config", "remote.origin.fetch", "+refs/heads/"+teamBranch+":refs/remotes/origin/"+teamBranch)
	if err := errors.Join(guarded, fetches); err != nil {
		return err
	}
	if _, err := git(ctx, repo, "config", "remote.origin.url", t.url); err != nil || !t.published {
		return err
	}
	return takeName(ctx, repo)
}

// takeName gives an agent repo that began by itself the team's identity, unless its own was ever edited.
// Set-up names an agent after its folder, and the two would not sync if that differed.
func takeName(ctx context.Context, repo string) error {
	const theirs = "refs/remotes/origin/" + teamBranch
	if _, err := git(ctx, repo, "fetch", "--quiet", "--no-tags", "origin"); err != nil {
		return err
	}
	if !holdsAgent(ctx, repo, theirs) {
		_, err := git(ctx, repo, "remote", "remove", "origin")
		return errors.Join(errNoAgent, err)
	}
	onIdentity := func(args ...string) (string, error) {
		return git(ctx, repo, append(args, "--", "AGENT.md", "identity")...)
	}
	versions, _ := onIdentity("rev-list", "--count", "HEAD")
	edits, _ := onIdentity("status", "--porcelain")
	differences, _ := onIdentity("diff", "--name-only", "HEAD", theirs)
	if versions != "1" || edits != "" || differences == "" {
		return nil // the sync says what is in its way, if anything is
	}
	if _, err := onIdentity("-c", "core.autocrlf=false", "checkout", theirs); err != nil {
		return err
	}
	_, err := onIdentity("-c", "user.name=foldlog", "-c", "user.email=foldlog@localhost", "commit", "--quiet", "--message", "Take the team's identity")
	return err
}
