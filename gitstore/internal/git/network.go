package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/client"
	"github.com/go-git/go-git/v5/plumbing/transport/server"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/gitcmd"
	"github.com/foldlog/foldlog/internal/remedy"
)

// The network goes through the git program when there is one, because only it
// knows the user's credential helpers, headers and ssh settings.

// serveLocalPaths lets go-git reach a folder without starting git-upload-pack.
var serveLocalPaths = sync.OnceFunc(func() { client.InstallProtocol("file", server.NewServer(localLoader{})) })

type localLoader struct{}

func (localLoader) Load(ep *transport.Endpoint) (storer.Storer, error) {
	d, err := locateRemote(ep.Path)
	if err != nil {
		return nil, transport.ErrRepositoryNotFound
	}
	r, err := d.Open()
	if err != nil {
		return nil, err
	}
	return r.store, nil
}

// Clone copies a repository into an empty folder, with no files checked out.
func Clone(ctx context.Context, url, dir string, progress Progress) (Dir, error) {
	if _, err := os.Stat(url); err == nil {
		if url, err = filepath.Abs(url); err != nil {
			return Dir{}, err
		}
	} else if !strings.Contains(url, ":") {
		return Dir{}, fmt.Errorf("folder %w", eventlog.ErrNotFound)
	}
	if HaveProgram() {
		return cloneWithProgram(ctx, url, dir, progress)
	}
	if source, err := locateRemote(url); err == nil && source.usesSHA256() {
		return Dir{}, errCloneOfOtherHash()
	}
	serveLocalPaths()
	repo, err := gogit.PlainInitWithOptions(dir, &gogit.PlainInitOptions{InitOptions: gogit.InitOptions{DefaultBranch: plumbing.Main}})
	if err != nil {
		return Dir{}, err
	}
	remote, err := repo.CreateRemote(&config.RemoteConfig{Name: "origin", URLs: []string{url}})
	if err != nil {
		return Dir{}, err
	}
	refs, err := remote.ListContext(ctx, &gogit.ListOptions{})
	if err == nil {
		err = remote.FetchContext(ctx, &gogit.FetchOptions{Progress: &messages{progress: progress}})
	}
	for _, ref := range refs {
		if err == nil && ref.Name() == plumbing.HEAD && ref.Type() == plumbing.SymbolicReference {
			err = repo.Storer.SetReference(ref)
		}
	}
	if err != nil && !errors.Is(err, transport.ErrEmptyRemoteRepository) && !errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return Dir{}, errors.New(HideCredentials(err.Error()))
	}
	return Locate(dir)
}

func cloneWithProgram(ctx context.Context, url, dir string, progress Progress) (Dir, error) {
	cmd := gitcmd.Command(ctx, "", "clone", "--progress", "--no-checkout", "--no-hardlinks", "--origin=origin", "--", url, dir)
	// These outrank the user's defaults. A git too old to know them has no other formats.
	cmd.Env = append(cmd.Env, "GIT_DEFAULT_REF_FORMAT=files", "GIT_DEFAULT_HASH=sha1")
	if _, err := output(cmd, progress); err != nil {
		return Dir{}, err
	}
	d, err := Locate(dir)
	if err == nil && d.usesSHA256() {
		return Dir{}, errCloneOfOtherHash()
	}
	return d, err
}

func errCloneOfOtherHash() error {
	return remedy.Run(errOtherHash(), "copy the history into it, from a clone made with git", "sh", "-c", "git -C CLONE fast-export --all | git -C DIR fast-import")
}

// Track makes a branch follow one of the same name on a remote, as `git push -u` does.
func (r *Repo) Track(ctx context.Context, branch, remote string) error {
	if r.Setting("branch", branch, "remote") != "" {
		return nil
	}
	return r.addSection(ctx, "branch", branch, setting{"remote", remote}, setting{"merge", Heads + branch})
}

// AddRemote names a remote, as `git remote add` does.
func (r *Repo) AddRemote(ctx context.Context, name, url string) error {
	return r.addSection(ctx, "remote", name, setting{"url", url}, setting{"fetch", "+" + Heads + "*:" + Remotes + name + "/*"})
}

func (r *Repo) addSection(ctx context.Context, section, subsection string, settings ...setting) error {
	path := filepath.Join(r.Common, "config")
	lock, err := r.lock(ctx, path)
	if err != nil {
		return err
	}
	defer lock.release()
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	text = fmt.Appendf(text, "\n[%s \"%s\"]\n", section, quote(subsection))
	for _, s := range settings {
		text = fmt.Appendf(text, "\t%s = \"%s\"\n", s.key, quote(s.value))
	}
	return lock.commit(text)
}
