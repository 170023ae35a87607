package conformance_test

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/conformance"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

func TestReplay(t *testing.T) {
	const name = "snapshots/e2/graph.json"
	snapshot := fmt.Sprintf(`{"integrity":{"event_id":"e2","line_count":3,"sha256":"%x"},"graph":{"version":1,"relations":[],
		"nodes":{"g":{"id":"g","kind":"goal","props":{"status":"Open"},"stale":false,"tombstoned":false,"artifacts":[]}}}}`,
		sha256.Sum256([]byte(goodLog+"\n")))
	later := "\n" + ops("e3", "", create("h", "goal", "{}"))
	run := cases(t)
	run("a skipped op is a note", func(r repo) {
		r.add(events, ops("e3", "", `{"MarkStale":{"id":"absent","reason":""}}`))
		r.passes(2, "absent")
	})
	run("a snapshot of a prefix with a blank line", func(r repo) {
		r.add(events, later)
		r.write(name, snapshot)
		r.expect(nil)
	})
	for fault, c := range map[string]struct{ old, with, want string }{
		"not JSON":       {`{`, `{{`, ""},
		"no integrity":   {`"integrity"`, `"other"`, "integrity record"},
		"hash":           {`"sha256":"`, `"sha256":"0`, "sha256"},
		"too few lines":  {`"line_count":3`, `"line_count":2`, "sha256"},
		"too many lines": {`"line_count":3`, `"line_count":9`, "9 lines, and the log has 4"},
		"negative lines": {`"line_count":3`, `"line_count":-1`, "-1 lines"},
		"event":          {`"e2"`, `"e1"`, `"e1"`},
		"version":        {`"version":1`, `"version":2`, "version"},
		"nodes":          {`"Open"`, `"Satisfied"`, "nodes"},
		"relations":      {`"relations":[]`, `"relations":[{"from":"g","rel":"serves","to":"g","props":{}}]`, "relations"},
	} {
		run("a wrong snapshot: "+fault, func(r repo) {
			r.add(events, later)
			r.write(name, strings.Replace(snapshot, c.old, c.with, 1))
			r.expect(failing{2: name + ": .*" + c.want})
		})
	}
}

func TestAppendOnlyFiles(t *testing.T) {
	run := cases(t)
	for _, name := range []string{"people/a/facts.jsonl", "journal/JOURNAL.md", "JOURNAL.md"} {
		run(name, func(r repo) {
			r.write(name, "")
			r.git("add", "-A")
			r.git("commit", "--amend", "--no-edit")
			r.write(name, "one\ntwo\n")
			r.commit()
			r.add(name, "three\n")
			r.expect(nil)
			r.write(name, "one\n2\n")
			r.expect(failing{4: "^" + name + ", working copy: line 2"})
			r.expect(failing{4: "^" + name + ", " + r.commit() + ".*line 2"})
			r.remove(name)
			r.expect(failing{4: name + ", working copy: deleted"})
			r.expect(failing{4: name + ", " + r.commit() + `\w*: deleted`})
		})
	}
	run("other files may change", func(r repo) {
		r.write("memory/active_memory.md", "one\n")
		r.commit()
		r.write("memory/active_memory.md", "two\n")
		r.commit()
		r.passes(4, "3 commits checked")
	})
}

func TestARestoreMustBringEveryFact(t *testing.T) {
	const facts = "memory/facts.jsonl"
	run := cases(t)
	run("altered", func(r repo) {
		r.write(facts, `{"text":"two"}`+"\n")
		r.expect(failing{4: "working copy: line 1", 6: "lost or altered 1 fact"})
		r.expect(failing{4: r.commit(), 6: "lost or altered 1 fact"})
		r.add(facts, `{"text":"one"}`+"\n")
		r.expect(failing{4: "line 1"})
	})
	run("deleted", func(r repo) {
		r.remove(facts)
		r.expect(failing{4: "working copy: deleted", 6: "lost or altered 1 fact"})
		r.expect(failing{4: r.commit(), 6: "lost or altered 1 fact"})
	})
	run("damaged, and then mended", func(r repo) {
		r.add(facts, "<<<<<<< HEAD\n")
		r.commit()
		r.expect(failing{6: "line 2: not a fact"})
		r.write(facts, `{"text":"one"}`+"\n")
		r.expect(failing{4: r.commit()})
	})
}

func TestARestoreMustBringAllContent(t *testing.T) {
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte("evidence")))
	name := "artifacts/sha256/" + hash[:2] + "/" + hash[2:]
	attach := ops("e3", "", `{"AttachArtifact":{"id":"g","artifact":{"kind":"log","uri":"`+name+`","hash":"`+hash+`","summary":null,"metadata":{}}}}`)
	run := cases(t)
	run("in the working copy", func(r repo) {
		r.add(events, attach)
		r.expect(failing{6: name + " is missing"})
		r.write(name, "forged")
		r.expect(failing{6: name + " does not match"})
		r.write(name, "evidence")
		r.expect(nil)
	})
	run("in the commit", func(r repo) {
		r.add(events, attach)
		r.commit()
		r.write(name, "evidence")
		r.expect(failing{6: "but not that content"})
		r.commit()
		r.expect(nil)
	})
	run("a mention attaches nothing", func(r repo) {
		r.add(events, event("e3", "note.created", "", `{"uri":"`+name+`"}`))
		r.expect(nil)
	})
}

func TestARestoreMustBringEveryStateDocument(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	padding := strings.Repeat("x", 2000) // so that the second revision is stored as edits
	for _, step := range []string{"first", "second"} {
		_, err := l.SetState(t.Context(), ledger.StateChange{Key: "plan", Value: fmt.Appendf(nil, `{"padding":%q,"step":%q}`, padding, step)})
		require.NoError(t, err)
	}
	r := repo{t, l.Repo().Dir()}
	good := agenttest.Read(t, r.dir, events)
	require.Contains(t, good, `"edits"`)
	for damaged, want := range map[string]string{
		strings.Replace(good, "xxx", "xyx", 1):      "does not match its hash",
		strings.Replace(good, "second", "third", 1): "does not match its hash",
		strings.SplitAfterN(good, "\n", 3)[2]:       "builds on is missing",
	} {
		r.write(events, damaged)
		report, err := conformance.Check(t.Context(), r.dir)
		require.NoError(t, err)
		assert.Regexp(t, `"plan" .*`+want, strings.Join(report[5].Failures, "\n"))
	}
	r.write(events, good)
}

func TestAppendOnlyLog(t *testing.T) {
	run := cases(t)
	inserted := strings.Replace(goodLog, "\n", "\n"+note("e3"), 1)
	run("a line inserted, not committed", func(r repo) {
		r.write(events, inserted)
		r.expect(failing{4: "working copy: line 2, .* changed or moved"})
	})
	run("a line inserted, many commits ago", func(r repo) {
		r.write(events, inserted)
		bad := r.commit()
		for i := range 20 {
			r.add(events, note(fmt.Sprint("later", i)))
			r.git("commit", "-am", "more")
		}
		r.expect(failing{4: "^" + events + ", " + bad + "[^\n]*line 2[^\n]*$"})
	})
	run("cut, and then put back", func(r repo) {
		r.add(events, note("e3"))
		r.commit()
		r.write(events, goodLog)
		bad := r.commit()
		r.add(events, note("e3"))
		r.commit()
		r.expect(failing{4: bad + ".*line 3, .* cut off"})
	})
	run("deleted, and then put back", func(r repo) {
		r.remove(events)
		bad := r.commit()
		r.write(events, goodLog)
		r.commit()
		r.expect(failing{4: bad + `\w*: deleted`})
	})
	run("deleted", func(r repo) {
		r.remove(events)
		want := unreadable(events)
		want[4] = "working copy: deleted"
		r.expect(want)
	})
	run("a sealed segment grows", func(r repo) {
		r.add(events, note("e3")) // the commit that seals it may still add to it
		r.write(segment2, note("e4"))
		r.commit()
		r.expect(nil)
		r.add(events, note("e5"))
		r.expect(failing{4: events + ", working copy: .*sealed"})
		r.expect(failing{4: events + ", " + r.commit() + ".*sealed"})
	})
	run("the last segment is deleted", func(r repo) {
		r.write(segment2, note("e3"))
		r.commit()
		r.remove(segment2)
		r.expect(failing{4: segment2 + ", " + r.commit() + `\w*: deleted`})
	})
}

func TestMerges(t *testing.T) {
	run := cases(t)
	diverge := func(r repo, name, text string) {
		r.git("checkout", "-b", "side")
		r.add(name, text)
		r.commit()
		r.git("checkout", "main")
		r.add(events, note("ours"))
		r.commit()
	}
	run("both sides appended", func(r repo) {
		r.write(".git/info/attributes", "*.jsonl merge=union\n")
		diverge(r, events, note("theirs"))
		r.git("merge", "side", "--no-edit")
		r.expect(failing{4: events + ", commit .*line 3.*git merge"})
	})
	run("the other side's lines were dropped", func(r repo) {
		diverge(r, events, note("theirs"))
		r.git("merge", "side", "--no-edit", "--strategy=ours")
		r.expect(failing{4: events + ", commit .*line 3"})
	})
	run("one side appended", func(r repo) {
		diverge(r, "identity/IDENTITY.md", "more\n")
		r.git("merge", "side", "--no-edit")
		r.passes(4, "4 commits checked")
	})
}

func TestHistoryThatIsNotThere(t *testing.T) {
	run := cases(t)
	run("no git repository", func(r repo) {
		r.remove(".git")
		r.expect(failing{4: "git repository"})
	})
	run("no commits", func(r repo) {
		r.remove(".git")
		r.git("init")
		r.passes(4, "0 commits checked")
	})
	run("a lost commit", func(r repo) {
		first := r.git("rev-parse", "HEAD")
		r.add(events, note("e3"))
		r.commit()
		r.remove(".git/objects/" + first[:2] + "/" + first[2:])
		r.expect(failing{4: "all its objects"})
	})
	run("a lost version", func(r repo) {
		blob := r.git("rev-parse", "HEAD:"+events)
		r.add(events, note("e3"))
		r.commit()
		r.remove(".git/objects/" + blob[:2] + "/" + blob[2:])
		r.expect(failing{4: events + ": .*all its objects"})
	})
	run("a shallow clone", func(r repo) {
		r.add(events, note("e3"))
		r.commit()
		clone := repo{r.T, filepath.Join(r.TempDir(), "clone")}
		r.git("clone", "--no-local", "--depth=1", ".", clone.dir)
		clone.passes(4, "shallow clone")
	})
	run("a clone with converted line endings", func(r repo) {
		r.write(segment2, note("e3"))
		r.commit()
		clone := repo{r.T, filepath.Join(r.TempDir(), "clone")}
		r.git("clone", "--config=core.autocrlf=true", ".", clone.dir)
		clone.expect(nil)
	})
}
