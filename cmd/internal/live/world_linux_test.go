package live

import (
	"bytes"
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// world is a project, a home and a model, for one client.
type world struct {
	t                  *testing.T
	project, home, url string
	env                []string
	model              *model
}

func newWorld(t *testing.T) *world {
	t.Helper()
	if *clientsDir == "" {
		t.Skip("this runs real coding agents, 1 GB from npm, in a network namespace; `go doc` of this package says how")
	}
	dir := t.ArtifactDir()
	w := &world{t: t, project: filepath.Join(dir, "shop"), home: filepath.Join(dir, "home"), model: &model{dir: dir}}
	server := httptest.NewServer(w.model)
	t.Cleanup(server.Close)
	w.url = server.URL
	node, err := exec.LookPath("node")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(node, filepath.Join(dir, "node")); err != nil { // its own folder may hold the user's clients
		t.Fatal(err)
	}
	w.env = []string{"HOME=" + w.home, "TMPDIR=" + filepath.Join(dir, "tmp"), "PATH=" + *binDir + ":" + dir + ":/usr/bin:/bin", "SHELL=/bin/bash"}
	w.write(filepath.Join(dir, "tmp/.keep"), "")
	w.write(filepath.Join(w.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
	return w
}

func (w *world) write(path, content string) {
	w.t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		w.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		w.t.Fatal(err)
	}
}

// run runs a program in the project, with only the world's environment, and returns what it prints.
func (w *world) run(args ...string) string {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 4*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "/usr/bin/env", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.project, append(w.env, "PWD="+w.project), &stdout, &stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 10*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		w.t.Fatalf("%s: %v\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String()
}

// ask runs a foldlog command, and returns its JSON.
func (w *world) ask(args ...string) gjson.Result {
	w.t.Helper()
	return gjson.Parse(w.run(append([]string{"foldlog", "--json"}, args...)...))
}

// converse runs a client through a script, and returns all that the model was sent.
func (w *world) converse(command []string, main, sub []move) string {
	w.t.Helper()
	w.model.play(main, sub)
	start := time.Now()
	output := w.run(command...)
	w.t.Logf("a conversation took %.0f s", time.Since(start).Seconds())
	left, heard, _ := w.model.state()
	if left > 0 {
		w.t.Fatalf("the client stopped with %d replies of the script left:\n%s", left, output)
	}
	return heard
}
