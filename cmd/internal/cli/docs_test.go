package cli_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
)

// pages returns the manual's pages by their paths in the checkout.
func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/skills/*/*.md", "fixtures/*.md"} {
		names, err := fs.Glob(os.DirFS(agenttest.Root()), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, names)
		for _, name := range names {
			texts[name] = agenttest.Read(t, agenttest.Root(), name)
		}
	}
	return texts
}

func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

// A page's sh blocks are one script, which runs in an empty folder.
func TestDocsCommandsRun(t *testing.T) {
	t.Parallel()
	for name, page := range pages(t) {
		script := strings.Join(blocks(page, "sh"), "")
		if script == "" {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			agenttest.Need(t, "git")
			cmd := exec.Command(agenttest.Need(t, "bash"), "-euxc", script)
			cmd.Dir = t.TempDir()
			cmd.Env = []string{
				"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "USER=reader", "GIT_CONFIG_NOSYSTEM=1",
				"GIT_AUTHOR_NAME=reader", "GIT_AUTHOR_EMAIL=reader@example.com", "GIT_COMMITTER_NAME=reader", "GIT_COMMITTER_EMAIL=reader@example.com",
			}
			out, err := cmd.CombinedOutput()
			repos := settledRepos(cmd.Dir)
			require.NoError(t, err, "%s", out)
			for _, repo := range repos {
				agenttest.Conforms(t, repo)
			}
		})
	}
}

// Code in a page is an excerpt of a program that a test runs.
func TestDocsCodeIsFromExamples(t *testing.T) {
	t.Parallel()
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var examples string
	for _, pattern := range []string{"*/example*_test.go", "docs/examples/*.*", "docs/examples/*/*.go"} {
		names, err := fs.Glob(os.DirFS(agenttest.Root()), pattern)
		require.NoError(t, err)
		for _, name := range names {
			examples += squeeze(agenttest.Read(t, agenttest.Root(), name))
		}
	}
	for name, page := range pages(t) {
		for _, code := range blocks(page, "(?:go|python|js|javascript)") {
			assert.True(t, strings.Contains(examples, squeeze(code)), "%s shows code that no example holds:\n%s", name, code)
		}
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	all, code, notInAnchor := pages(t), regexp.MustCompile("(?ms)^```.*?^```$"), regexp.MustCompile(`[^\w -]`)
	for name, page := range all {
		if strings.Count(name, "/") == 1 && strings.HasPrefix(name, "docs/") {
			assert.True(t, strings.Contains(all["README.md"], "("+name+")"), "the README does not list %s", name)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			target := filepath.ToSlash(filepath.Join(filepath.Dir(name), link[1]))
			if link[1] == "" {
				target = name
			}
			_, err := os.Stat(filepath.Join(agenttest.Root(), target))
			if assert.NoError(t, err, name) && link[2] != "" {
				anchors := []string{}
				for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(all[target], -1) {
					anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
				}
				assert.Contains(t, anchors, link[2], "%s links to %s", name, link[0])
			}
		}
	}
}
