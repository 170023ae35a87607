package git

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/foldlog/foldlog/eventlog"
)

// configList is settings in the order in which git reads them, so the last of a key wins.
type configList []setting

func (c configList) all(key string) (values []string) {
	for _, s := range c {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

func (c configList) get(key string) string {
	for _, s := range slices.Backward(c) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

func isTrue(value string) bool {
	if n, err := strconv.Atoi(value); err == nil {
		return n != 0
	}
	return slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(value))
}

// readConfigFile reads one file, without what it includes. A file that is absent or not ours to read has no settings.
func readConfigFile(path string) (configList, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	settings, err := parseConfig(string(text))
	if err != nil {
		return nil, fmt.Errorf("%w git config %s %w", eventlog.ErrInvalid, path, err)
	}
	return settings, nil
}

// configLoader gathers the settings of every scope, and follows their includes.
type configLoader struct {
	dir      Dir
	own      configList // the repository's file
	urls     []string
	needURLs bool // an include depends on the remotes' URLs
	settings configList
}

// loadConfig returns what `git config --list` would, given the repository's own file.
func (d Dir) loadConfig(own configList) (configList, error) {
	l := &configLoader{dir: d, own: own}
	if err := l.load(); err != nil || !l.needURLs {
		return l.settings, err
	}
	for _, s := range l.settings {
		if strings.HasPrefix(s.key, "remote.") && strings.HasSuffix(s.key, ".url") {
			l.urls = append(l.urls, s.value)
		}
	}
	l.settings = nil
	err := l.load()
	return l.settings, err
}

func (l *configLoader) load() error {
	for _, path := range userConfigs() {
		// Like git, pass over the file of another user, as after su.
		if err := l.addFile(path, 0); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if err := l.add(l.own, filepath.Join(l.dir.Common, "config"), 0); err != nil {
		return err
	}
	if isTrue(l.own.get("extensions.worktreeconfig")) {
		if err := l.addFile(filepath.Join(l.dir.Git, "config.worktree"), 0); err != nil {
			return err
		}
	}
	return l.add(environmentConfig(), "", 0)
}

func (l *configLoader) addFile(path string, depth int) error {
	const maxDepth = 10 // as in git
	settings, err := readConfigFile(path)
	if err != nil {
		return err
	}
	if depth > maxDepth && len(settings) > 0 {
		return fmt.Errorf("%w git config %s: its includes go round in a circle", eventlog.ErrInvalid, path)
	}
	return l.add(settings, path, depth)
}

func (l *configLoader) add(settings configList, from string, depth int) error {
	for _, s := range settings {
		l.settings = append(l.settings, s)
		if !l.includes(s.key, from) {
			continue
		}
		path := expandHome(s.value)
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(from), path)
		}
		if err := l.addFile(path, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// includes reports whether a key is include.path, or an includeIf whose condition holds.
func (l *configLoader) includes(key, from string) bool {
	condition, conditional := strings.CutPrefix(key, "includeif.")
	condition, isPath := strings.CutSuffix(condition, ".path")
	if !conditional || !isPath {
		return key == "include.path"
	}
	switch kind, pattern, _ := strings.Cut(condition, ":"); kind {
	case "gitdir", "gitdir/i":
		pattern = gitDirPattern(pattern, from)
		resolved, _ := filepath.EvalSymlinks(l.dir.Git)
		return slices.ContainsFunc([]string{l.dir.Git, resolved}, func(dir string) bool {
			if kind == "gitdir/i" {
				return matches(strings.ToLower(pattern), strings.ToLower(dir))
			}
			return matches(pattern, dir)
		})
	case "onbranch":
		branch, attached := strings.CutPrefix(l.dir.HeadRef(), Heads)
		return attached && matches(pattern, branch)
	case "hasconfig":
		pattern, known := strings.CutPrefix(pattern, "remote.*.url:")
		l.needURLs = true
		return known && slices.ContainsFunc(l.urls, func(url string) bool { return matches(pattern, url) })
	}
	return false
}

func gitDirPattern(pattern, from string) string {
	pattern = expandHome(pattern)
	if rest, relative := strings.CutPrefix(pattern, "./"); relative {
		from, _ = filepath.EvalSymlinks(from)
		return filepath.ToSlash(filepath.Dir(from)) + "/" + rest
	}
	if !filepath.IsAbs(pattern) {
		return "**/" + pattern
	}
	return pattern
}

// matches is git's glob, in which braces are plain and a final slash stands for all that is inside.
func matches(pattern, name string) bool {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**/*"
	}
	pattern = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(pattern)
	matched, _ := doublestar.Match(pattern, filepath.ToSlash(name))
	return matched
}

// expandHome replaces a leading ~ or ~user.
func expandHome(path string) string {
	first, rest, _ := strings.Cut(path, "/")
	name, isHome := strings.CutPrefix(first, "~")
	if !isHome {
		return path
	}
	home, _ := os.UserHomeDir()
	if name != "" {
		account, err := user.Lookup(name)
		if err != nil {
			return path
		}
		home = account.HomeDir
	}
	return strings.TrimSuffix(filepath.ToSlash(home), "/") + "/" + rest
}

// userConfigs lists the system's and the user's files, the weakest first.
func userConfigs() (paths []string) {
	if !isTrue(os.Getenv("GIT_CONFIG_NOSYSTEM")) {
		paths = append(paths, cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if path, set := os.LookupEnv("GIT_CONFIG_GLOBAL"); set {
		return append(paths, path)
	}
	xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), expandHome("~/.config"))
	return append(paths, filepath.Join(xdg, "git", "config"), expandHome("~/.gitconfig"))
}

// environmentConfig returns the settings of GIT_CONFIG_KEY_0, GIT_CONFIG_VALUE_0 and so on.
func environmentConfig() (settings configList) {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for i := range count {
		parts := strings.Split(os.Getenv(fmt.Sprint("GIT_CONFIG_KEY_", i)), ".")
		last := len(parts) - 1
		parts[0], parts[last] = strings.ToLower(parts[0]), strings.ToLower(parts[last])
		settings = append(settings, setting{strings.Join(parts, "."), os.Getenv(fmt.Sprint("GIT_CONFIG_VALUE_", i))})
	}
	return settings
}

func configKey(section, subsection, name string) string {
	if subsection == "" {
		return strings.ToLower(section + "." + name)
	}
	return strings.ToLower(section) + "." + subsection + "." + strings.ToLower(name)
}

// Setting returns the value that git would use, or the empty string.
func (r *Repo) Setting(section, subsection, name string) string {
	return r.config.get(configKey(section, subsection, name))
}

// Settings returns every value of a key that may be repeated.
func (r *Repo) Settings(section, subsection, name string) []string {
	return r.config.all(configKey(section, subsection, name))
}

// Sparse reports whether git leaves some committed files out of the work tree.
func (r *Repo) Sparse() bool { return isTrue(r.config.get("core.sparsecheckout")) }

// TrustsModes reports whether the executable bit of a file in the work tree means anything.
func (r *Repo) TrustsModes() bool {
	return r.config.all("core.filemode") == nil || isTrue(r.config.get("core.filemode"))
}

// Signature is an author or committer.
type Signature = object.Signature

// Author returns the author that git would name now, or else one for the agent.
func (r *Repo) Author(agent string) Signature {
	return r.signature("author", Signature{Name: agent, Email: "agent@foldlog.invalid"})
}

// signature returns who git would name in a role, which is author or committer.
func (r *Repo) signature(role string, fallback Signature) Signature {
	find := func(field string) string {
		variable := strings.ToUpper("GIT_" + role + "_" + field)
		return signatureText(cmp.Or(os.Getenv(variable), r.config.get(role+"."+field), r.config.get("user."+field)))
	}
	return Signature{
		Name:  cmp.Or(find("name"), signatureText(fallback.Name), "agent"),
		Email: cmp.Or(find("email"), signatureText(os.Getenv("EMAIL")), fallback.Email),
		When:  time.Now(),
	}
}

// signatureText removes what would break the header of a commit.
func signatureText(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r <= ' ' || r == '<' || r == '>' }), " ")
}
