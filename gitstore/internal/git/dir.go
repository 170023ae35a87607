// Package git reads and writes a git repository without the git program, by
// git's own protocol: objects are fsynced before anything names them, and refs
// and the index change only through lock files.
package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/foldlog/foldlog/internal/durable"
)

// Hash names an object. The zero Hash names none.
type Hash = plumbing.Hash

// ErrNoRepo means that a folder is not the top of a git work tree.
var ErrNoRepo = errors.New("not the top folder of a git repository")

// Dir is where a work tree's repository lives.
type Dir struct {
	Work   string
	Git    string // this work tree's own HEAD and index
	Common string // objects, refs and config
	// Patience, if it is set and shorter, bounds the wait for another program's lock file.
	Patience time.Duration

	sharing sharing // set by Open
}

// Locate finds the repository whose work tree starts at work.
func Locate(work string) (Dir, error) {
	d := Dir{Work: work, Git: filepath.Join(work, ".git")}
	follow := func(base, link string) string {
		link = filepath.FromSlash(strings.TrimSpace(link))
		if filepath.IsAbs(link) {
			return link
		}
		return filepath.Join(base, link)
	}
	if text, err := os.ReadFile(d.Git); err == nil { // a linked worktree or a submodule
		d.Git = follow(work, strings.TrimPrefix(string(text), "gitdir:"))
	}
	if _, err := os.Stat(filepath.Join(d.Git, "HEAD")); err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s is %w", work, ErrNoRepo)
		}
		return Dir{}, err
	}
	d.Common = d.Git
	if text, err := os.ReadFile(filepath.Join(d.Git, "commondir")); err == nil {
		d.Common = follow(d.Git, string(text))
	}
	return d, nil
}

// Init makes work an empty repository on the branch main. HEAD comes last, so
// that a repository is never seen half made.
func Init(work string) (Dir, error) {
	root := filepath.Join(work, ".git")
	for _, dir := range []string{"objects/pack", "objects/info", "refs/heads", "refs/tags"} {
		if err := durable.MkdirAll(filepath.Join(root, dir)); err != nil {
			return Dir{}, err
		}
	}
	settings := fmt.Sprintf("[core]\n\trepositoryformatversion = 0\n\tfilemode = %t\n\tbare = false\n", os.PathSeparator == '/')
	if err := durable.WriteFile(filepath.Join(root, "config"), []byte(settings), 0o666); err != nil {
		return Dir{}, err
	}
	if err := durable.WriteFile(filepath.Join(root, "HEAD"), []byte("ref: refs/heads/main\n"), 0o666); err != nil {
		return Dir{}, err
	}
	return Locate(work)
}

// Local returns the folder for foldlog's own files in this work tree.
func (d Dir) Local() string { return filepath.Join(d.Git, "foldlog") }

// CommonLocal returns the folder for those that all work trees share. It is the main work tree's Local.
func (d Dir) CommonLocal() string { return filepath.Join(d.Common, "foldlog") }

// Spares returns the folder that holds a second link to each attached file until it is committed.
func (d Dir) Spares() string { return filepath.Join(d.Local(), "spare") }

// Exclude makes git ignore the patterns without editing a tracked file.
func (d Dir) Exclude(patterns ...string) error {
	path := filepath.Join(d.Common, "info", "exclude")
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := WithLines(old, patterns)
	if len(text) == len(old) {
		return nil
	}
	defer d.share(path)
	return durable.WriteFile(path, text, 0o666)
}

// WithLines appends to a file's text those of the lines that it lacks.
func WithLines(text []byte, lines []string) []byte {
	has := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		has[strings.TrimSpace(line)] = true
	}
	for _, line := range lines {
		if !has[line] {
			if len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, '\n')
			}
			text = append(append(text, line...), '\n')
		}
	}
	return text
}

// Repo is a repository opened for one operation. It is not safe for concurrent use.
type Repo struct {
	Dir
	store  store
	config configList
	trees  map[Hash][]Entry
	batch  *batch // nil unless writes are kept in memory
	// Written counts the bytes of the loose objects that this Repo wrote.
	Written int64
}

// Open opens the repository. The caller closes it.
func (d Dir) Open() (*Repo, error) {
	own, err := readConfigFile(filepath.Join(d.Common, "config"))
	if err != nil {
		return nil, err
	}
	if err := d.checkFormat(own); err != nil {
		return nil, err
	}
	settings, err := d.loadConfig(own)
	if err != nil {
		return nil, err
	}
	d.sharing = parseSharing(settings.get("core.sharedrepository"))
	files := dotgit.NewRepositoryFilesystem(steady{osfs.New(d.Git)}, steady{osfs.New(d.Common)})
	storage := filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(32*cache.MiByte),
		filesystem.Options{KeepDescriptors: true, AlternatesFS: steady{osfs.New(filepath.VolumeName(d.Common) + string(os.PathSeparator))}})
	return &Repo{Dir: d, store: store{storage, d}, config: settings, trees: map[Hash][]Entry{}}, nil
}

// Close releases the repository's open packs.
func (r *Repo) Close() { _ = r.store.Close() }
