package gitstore_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// Two clones record, commit, sync and are killed, while their user runs git
// commands at random and follows foldlog's remedies. Every record and every
// attached content holds a mark of its own, so the model is only sets of marks.

var firstSeed = flag.Uint64("seed", 1, "the first seed of the test beside git")

func TestThePromiseHoldsBesideGit(t *testing.T) {
	t.Parallel()
	for n := range uint64(soaked(2, 12)) {
		seed := *firstSeed + n
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed)
			for range soaked(40, 100) {
				w.step(w.machines[w.random.IntN(len(w.machines))])
			}
			w.end()
		})
	}
}

var modelOptions = ledger.Options{SegmentBytes: 6000}

type marks map[string]bool

var markPattern = regexp.MustCompile(`(rec|out)-[0-9]+-`)

func marksIn(text string) marks {
	found := marks{}
	for _, mark := range markPattern.FindAllString(text, -1) {
		found[mark] = true
	}
	return found
}

func (m marks) notIn(other marks) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(mark string) bool { return other[mark] })
}

// records leaves out the marks of content.
func (m marks) records() marks {
	kept := maps.Clone(m)
	maps.DeleteFunc(kept, func(mark string, _ bool) bool { return !strings.HasPrefix(mark, "rec") })
	return kept
}

var markedPaths = []string{"state", factsPath, "artifacts"}

type machine struct {
	name, dir string
	// acknowledged holds what this clone has acknowledged, less what its user was told is lost and gave up.
	acknowledged marks
	// unwatched holds what was acknowledged before a loss was accepted. Status no longer looks for it.
	unwatched marks
}

func (m *machine) working() marks {
	var text []byte
	files := os.DirFS(m.dir)
	for _, path := range markedPaths {
		_ = fs.WalkDir(files, path, func(name string, _ fs.DirEntry, _ error) error {
			if !strings.Contains(name, durable.TempPrefix) {
				data, _ := fs.ReadFile(files, name)
				text = append(text, data...)
			}
			return nil
		})
	}
	return marksIn(string(text))
}

type world struct {
	*fleet
	random     *rand.Rand
	machines   []*machine
	root       string // the commit with the goal g, which no command undoes
	next       int    // the number of the last mark
	forcedAway marks
	withdrawn  marks // those of them that have not been asked back
	history    []string
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{fleet: newFleet(t, modelOptions), random: rand.New(rand.NewPCG(seed, 0)), forcedAway: marks{}, withdrawn: marks{}}
	w.root = w.tip()
	for _, name := range []string{"a", "b"} {
		m := &machine{name: name, dir: filepath.Join(t.TempDir(), name), acknowledged: marks{}, unwatched: marks{}}
		git(t, "", "clone", "--quiet", "--branch=main", w.remote, m.dir)
		w.machines = append(w.machines, m)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("what led here:\n" + strings.Join(w.history, "\n"))
		}
	})
	return w
}

func (w *world) log(m *machine, format string, args ...any) {
	w.history = append(w.history, m.name+": "+fmt.Sprintf(format, args...))
}

// tryGit runs a git command that may fail.
func tryGit(dir string, args ...string) (string, bool) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=tester", "-c", "user.email=tester@example.com", "-c", "core.editor=true"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), agenttest.GitEnv...)
	out, err := cmd.Output()
	return string(out), err == nil
}

// committed returns the marks that a restore from a repository would bring.
func committed(dir, ref string) marks {
	out, _ := tryGit(dir, append([]string{"grep", "-ohE", markPattern.String(), ref, "--"}, markedPaths...)...)
	return marksIn(out)
}

func (w *world) published() marks { return committed(w.remote, "main") }

// gitCommands are what the user runs. Those after a comma follow at once.
var gitCommands = []string{
	"stash", "stash --include-untracked", "stash pop", "stash, stash pop",
	"reset --hard", "reset --hard HEAD~1", "reset --soft HEAD~1", "reset HEAD~1",
	"revert --no-edit HEAD", "revert --no-edit HEAD~1",
	"checkout -- .", "checkout HEAD~1, checkout main", "checkout HEAD~1 -- .", "clean -fdx",
	"gc --prune=now", "reflog expire --expire=now --all, gc --prune=now",
	"maintenance run --task=loose-objects --task=pack-refs --task=commit-graph, maintenance run --task=loose-objects",
	"commit -am by-hand", "add -A, commit -m by-hand", "commit -a --amend -m amended", "rebase --force-rebase --ignore-date HEAD~1",
	"fetch", "pull --ff-only", "pull --rebase", "pull --no-rebase --no-edit",
}

func (w *world) step(m *machine) {
	switch n := w.random.IntN(100); {
	case n < 30:
		w.git(m, gitCommands[w.random.IntN(len(gitCommands))])
	case n < 33:
		w.forcePush(m)
	case n < 39:
		w.kill(m)
	default:
		w.call(m, actions[w.random.IntN(len(actions))])
	}
	w.checkStatus(m)
}

func (w *world) git(m *machine, commands string) {
	since, _ := tryGit(m.dir, "rev-list", "--first-parent", w.root+"..HEAD")
	if strings.Contains(commands, "HEAD") && strings.Count(since, "\n") < 2 || strings.Contains(commands, "amend") && since == "" {
		return
	}
	before := m.working()
	for command := range strings.SplitSeq(commands, ", ") {
		_, ok := tryGit(m.dir, strings.Fields(command)...)
		w.log(m, "git %s (succeeded: %t)", command, ok)
	}
	if unmerged, _ := tryGit(m.dir, "ls-files", "--unmerged"); unmerged != "" && strings.HasSuffix(commands, "stash pop") {
		git(w.t, m.dir, "reset", "--quiet") // the conflict markers stay
	}
	after := m.working()
	for _, mark := range after.notIn(before) { // the user has brought it back
		delete(w.withdrawn, mark)
	}
	// This is a limit that the manual states.
	if strings.HasPrefix(commands, "reflog expire") { // a pruned commit no longer shows what the remote had
		maps.DeleteFunc(w.withdrawn, func(mark string, _ bool) bool { return after[mark] })
	}
}

func (w *world) forcePush(m *machine) {
	if w.tip() == w.root {
		return
	}
	w.log(m, "the remote's owner force-pushes its last commit away")
	before := w.published()
	git(w.t, w.remote, "push", "--quiet", "--force", ".", "main~1:main")
	for _, mark := range before.records().notIn(w.published()) {
		w.withdrawn[mark] = true
		w.forcedAway[mark] = true
	}
}

var actions = []string{"record", "record", "remember", "attach", "attach", "run", "commit", "commit", "sync", "sync", "sync"}

// act does what one command would, and returns the marks that it acknowledges.
func act(ctx context.Context, dir, action string, number int, opts gitstore.SyncOptions) (acknowledged string, err error) {
	l, err := ledger.Open(ctx, dir, modelOptions)
	if err != nil {
		return "", err
	}
	defer l.Close()
	mark := fmt.Sprintf("rec-%d-", number)
	switch action {
	case "record":
		return mark, errOf(l.RecordGoal(ctx, ledger.Goal{Title: mark}))
	case "remember":
		facts := memory.Open(l)
		defer facts.Close()
		return mark, errOf(facts.Remember(ctx, memory.Note{Text: mark, Force: true}))
	case "attach":
		content := fmt.Sprintf("out-%d-", number)
		return mark + content, errOf(l.AttachContent(ctx, "g", ledger.Artifact{Kind: mark}, strings.NewReader(content)))
	case "run":
		run, err := l.StartRun(ctx, ledger.RunSpec{Task: mark})
		if err != nil {
			return "", err
		}
		return mark, errOf(run.Finish(ctx, "done"))
	case "commit":
		return "", errOf(l.Commit(ctx))
	}
	return "", errOf(l.Sync(ctx, opts))
}

// call does an action. It must work, at the latest once its remedies have been followed.
func (w *world) call(m *machine, action string) {
	var opts gitstore.SyncOptions
	for try := 0; ; try++ {
		w.next++
		working, published := m.working(), w.published()
		acknowledged, err := act(w.t.Context(), m.dir, action, w.next, opts)
		w.log(m, "%s %d %+v: %v", action, w.next, opts, err)
		if opts.Resend {
			for mark := range w.published() {
				delete(w.withdrawn, mark)
			}
		}
		if opts.Prefer == gitstore.Theirs {
			for _, mark := range working.records().notIn(m.working()) {
				require.True(w.t, w.forcedAway[mark], "the sync took %s, which the remote never removed", mark)
				m.giveUp(mark)
				delete(working, mark)
			}
		}
		w.checkNothingLost(m, working, published)
		if err == nil {
			maps.Copy(m.acknowledged, marksIn(acknowledged))
			if action == "sync" {
				require.Equal(w.t, committed(m.dir, "HEAD"), w.published())
			}
			return
		}
		require.Less(w.t, try, 6, "the remedies do not mend it: %s", remedy.Explain(err))
		w.follow(m, err, &opts)
	}
}

func (m *machine) giveUp(record string) {
	delete(m.acknowledged, record)
	delete(m.acknowledged, strings.Replace(record, "rec", "out", 1))
}

// checkNothingLost holds foldlog's own commands to what was here and on the remote before them.
func (w *world) checkNothingLost(m *machine, working, published marks) {
	now := w.published()
	require.Empty(w.t, working.records().notIn(m.working()), "foldlog removed records from the working copy")
	require.Empty(w.t, published.notIn(now), "foldlog published a removal")
	require.Len(w.t, w.withdrawn.notIn(now), len(w.withdrawn), "foldlog sent back what was force-pushed away")
}

// follow does as a user would with one of an error's remedies.
func (w *world) follow(m *machine, err error, opts *gitstore.SyncOptions) {
	remedies := eventlog.Remedies(err)
	w.random.Shuffle(len(remedies), func(i, j int) { remedies[i], remedies[j] = remedies[j], remedies[i] })
	for _, r := range remedies {
		command := strings.Join(r.Command, " ")
		switch {
		case r.Option == "prefer":
			opts.Prefer = gitstore.Side(r.Value)
		case r.Option == "resend":
			opts.Resend = true
		case command == "foldlog repair":
			working := m.working()
			repo, err := gitstore.Open(m.dir, gitstore.Options{SegmentBytes: modelOptions.SegmentBytes})
			require.NoError(w.t, err)
			_, err = repo.Repair(w.t.Context())
			require.NoError(w.t, repo.Close())
			if err != nil {
				w.log(m, "repair: %v", err)
				w.follow(m, err, opts)
				return
			}
			require.Empty(w.t, working.records().notIn(m.working()), "the repair removed records")
		case command == "foldlog commit --include PATH": // the user undoes the edits instead
			w.undoEdits(m)
		case strings.HasPrefix(command, "foldlog switch"):
			git(w.t, m.dir, "checkout", "--quiet", "--force", "main")
		case strings.HasSuffix(command, "--abort"), strings.HasSuffix(command, "checkout HEAD -- ."):
			if _, ok := tryGit(m.dir, r.Command[1:]...); !ok {
				git(w.t, m.dir, "reset", "--quiet", "--hard")
			}
		case strings.HasPrefix(command, "rm "):
			w.acceptLosses(m)
		default:
			continue
		}
		w.log(m, "  %s", r)
		return
	}
	require.Fail(w.t, "an error names no command that mends it", remedy.Explain(err))
}

// undoEdits puts back every file but the agent's records and content.
func (w *world) undoEdits(m *machine) {
	others := []string{"--", ".", ":!state", ":!artifacts", ":!journal", ":!" + factsPath}
	git(w.t, m.dir, append([]string{"restore", "--source=HEAD", "--staged", "--worktree"}, others...)...)
	git(w.t, m.dir, append([]string{"clean", "-fd"}, others...)...)
}

// acceptLosses does what the warning of vanished records offers.
func (w *world) acceptLosses(m *machine) {
	for _, warning := range w.status(m).Warnings {
		if _, path, ok := strings.Cut(warning, "`rm "); ok {
			path, _, _ = strings.Cut(path, "`")
			require.NoError(w.t, os.Remove(strings.Trim(path, "'")))
		}
	}
	for _, mark := range m.acknowledged.records().notIn(m.working()) {
		w.log(m, "  gives up %s", mark)
		m.giveUp(mark)
	}
	maps.Copy(m.unwatched, m.acknowledged)
}

func (w *world) status(m *machine) gitstore.Status {
	for try := 0; ; try++ {
		repo, err := gitstore.Open(m.dir, gitstore.Options{})
		var status gitstore.Status
		if err == nil {
			status, err = repo.Status()
			require.NoError(w.t, repo.Close())
		}
		if err == nil {
			return status
		}
		w.log(m, "status: %v", err)
		require.Less(w.t, try, 3, "the remedies do not mend it: %s", remedy.Explain(err))
		w.follow(m, err, &gitstore.SyncOptions{})
	}
}

// checkStatus holds status to the promise: it never reports a clean state while something acknowledged is missing.
func (w *world) checkStatus(m *machine) {
	for _, mark := range m.unwatched.records().notIn(m.working()) {
		m.giveUp(mark)
	}
	status := w.status(m)
	if _, onBranch := tryGit(m.dir, "symbolic-ref", "HEAD"); !onBranch {
		require.NotEmpty(w.t, status.Warnings)
		return
	}
	if status.Incomplete {
		w.log(m, "status: %q", status.Warnings)
		if strings.Contains(strings.Join(status.Warnings, " "), "is lost or altered") { // its user has no original to attach
			working := m.working()
			maps.DeleteFunc(m.acknowledged, func(mark string, _ bool) bool { return strings.HasPrefix(mark, "out") && !working[mark] })
		}
		require.Contains(w.t, strings.Join(status.Warnings, " "), "run `")
		if w.random.IntN(3) == 0 && strings.Contains(strings.Join(status.Warnings, " "), "vanished") {
			w.acceptLosses(m)
		}
		return
	}
	require.Empty(w.t, m.acknowledged.records().notIn(m.working()), "status does not say that records have vanished")
	if status.UncommittedEvents+status.UncommittedFacts == 0 {
		require.Empty(w.t, m.acknowledged.notIn(committed(m.dir, "HEAD")), "status is clean, but a restore would lack these")
	}
}

// end brings every clone in step, and restores the agent.
func (w *world) end() {
	for _, m := range append(w.machines, w.machines...) {
		w.call(m, "commit")
		w.call(m, "sync")
		w.acceptLosses(m)
		w.checkStatus(m)
		git(w.t, m.dir, "fsck", "--strict")
	}
	// A repair of damage that git has committed fails check 4, so the copy is not checked.
	restored := &machine{dir: w.t.TempDir()}
	l, err := ledger.Restore(w.t.Context(), ledger.Source{URL: w.remote}, restored.dir, modelOptions)
	require.NoError(w.t, err)
	defer l.Close()
	agenttest.Graph(w.t, l)
	for _, m := range w.machines {
		require.Empty(w.t, m.acknowledged.notIn(restored.working()), "a restore lacks what %s acknowledged", m.name)
	}
}
