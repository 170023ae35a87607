package project

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/internal/durable"
)

// Exclude hides paths in a folder from its git history, without editing a
// tracked file. It reports whether there is a history to hide them from.
func Exclude(ctx context.Context, dir string, paths ...string) (bool, error) {
	out, _ := Repo{Top: dir}.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "info/exclude", "--show-prefix")
	file, prefix, _ := strings.Cut(out, "\n")
	if !filepath.IsAbs(file) { // git is missing or too old
		info, err := os.Stat(filepath.Join(dir, ".git"))
		if err != nil || !info.IsDir() {
			return false, nil
		}
		file, prefix = filepath.Join(dir, ".git", "info", "exclude"), ""
	}
	old, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	text := string(old)
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")
	for _, path := range paths {
		pattern := "/" + literal.Replace(prefix+path)
		if slices.Contains(strings.Split(strings.ReplaceAll(text, "\r", ""), "\n"), pattern) {
			continue
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += pattern + "\n"
	}
	if text == string(old) {
		return true, nil
	}
	return true, durable.WriteFile(file, []byte(text), 0o644)
}
