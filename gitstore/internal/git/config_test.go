package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newRepo makes a repository in a home of its own, with this text added to its config.
func newRepo(t *testing.T, config string) Dir {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for _, name := range []string{"XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"} {
		t.Setenv(name, "")
		require.NoError(t, os.Unsetenv(name))
	}
	d, err := Init(filepath.Join(home, "Work", "agent"))
	require.NoError(t, err)
	old, err := os.ReadFile(filepath.Join(d.Git, "config"))
	require.NoError(t, err)
	writeFile(t, filepath.Join(d.Git, "config"), string(old)+config)
	return d
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

func open(t *testing.T, d Dir) *Repo {
	t.Helper()
	r, err := d.Open()
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

// runGit returns what the git program prints. Without the program the test skips, or in CI fails.
func runGit(t *testing.T, d Dir, args ...string) (string, error) {
	t.Helper()
	if !HaveProgram() && os.Getenv("CI") == "" {
		t.Skip("git is not installed")
	}
	out, err := exec.Command("git", append([]string{"-C", d.Work}, args...)...).Output()
	return string(out), err
}

var configForms = []string{
	"\ufeff[user]\r\n\temail = a@example.com \r\n",
	"[User] EMail=a@example.com ; a comment\n[user]email = b#c",
	"[branch.Main]\nremote = origin\n[branch \"Ma\\\"i\\\\n.x\"]\nremote\n",
	"[alias]\nx = \" a ; b \" c  d \\\n  e\\t\\n\\b\\\\ \"\" \ny =\nz = \\",
	"top = 1\n[a \"\"]\nb-2 = é\n",
	"[a]\nb = \"open\n", "[a\nb = 1\n", "[a]\n1 = 2\n", "[a]\nb = \\x\n", "[a]\nb # c\n", "[a \"b\" ]\n", "[]\n",
}

func TestConfigSyntaxIsGits(t *testing.T) {
	d := newRepo(t, "")
	path := filepath.Join(d.Work, "config")
	for _, text := range configForms {
		writeFile(t, path, text)
		listed, refused := runGit(t, d, "config", "--file", path, "--list", "-z")
		settings, err := parseConfig(text)
		if refused != nil {
			assert.Error(t, err, text)
			continue
		}
		var want []setting
		for entry := range strings.SplitSeq(strings.TrimSuffix(listed, "\x00"), "\x00") {
			key, value, assigned := strings.Cut(entry, "\n")
			if !assigned {
				value = "true"
			}
			want = append(want, setting{key, value})
		}
		assert.NoError(t, err, text)
		assert.Equal(t, want, settings, text)
	}
}

func FuzzParseConfig(f *testing.F) {
	for _, text := range configForms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, _ := parseConfig(text)
		for _, s := range settings {
			assert.NotEmpty(t, s.key)
			assert.NotContains(t, s.key, "\n")
		}
	})
}

func TestIncludesAreGits(t *testing.T) {
	d := newRepo(t, "[remote \"origin\"]\nurl = https://example.com/team/agent\n")
	home := os.Getenv("HOME")
	writeFile(t, filepath.Join(home, "work"), "[include]\npath = absent\npath = ~/nested\n")
	writeFile(t, filepath.Join(home, "nested"), "[user]\nemail = work@example.com\n")
	for condition, holds := range map[string]bool{
		"gitdir:~/Work/": true, "gitdir:./Work/": true, "gitdir:agent/.git": true, "gitdir/i:~/work/": true, "gitdir:" + home + "/*/a?ent/": true,
		"gitdir:~/work/": false, "gitdir:~/Work": false, "gitdir:~/{Work,b}/": false, "gitdir:~/Work/agent/.git/": false,
		"onbranch:ma*": true, "onbranch:main/": false, "unknown:x": false,
		"hasconfig:remote.*.url:https://example.com/**": true, "hasconfig:remote.*.url:https://example.com/*": false,
	} {
		writeFile(t, filepath.Join(home, ".gitconfig"), "[user]\nemail = home@example.com\n[includeIf \""+condition+"\"]\npath = work\n")
		want, err := runGit(t, d, "config", "user.email")
		require.NoError(t, err)
		assert.Equal(t, holds, want == "work@example.com\n", condition)
		assert.Equal(t, want, open(t, d).Author("agent").Email+"\n", condition)
	}
	writeFile(t, filepath.Join(home, ".gitconfig"), "[include]\npath = .gitconfig\n")
	_, err := d.Open()
	assert.ErrorContains(t, err, "circle")
}
