package main

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	conversations = flag.String("conversations", "", "a git `repository` that keeps its conversations on the branch "+checkpoints+", for the why rows")
	otherProgram  = flag.String("foldlog", "", "measure the why rows with this `program`, such as an older release")
	sampleSize    = flag.Int("lines", 400, "how many lines are in each of the why rows' two samples")
)

// checkpoints is the branch on which the Entire tool keeps transcripts. A commit's trailer names its folder there.
const checkpoints = "entire/checkpoints/v1"

// truth is what the transcripts and the trailers say, read without any of foldlog's own code.
type truth struct {
	sessions map[string][]string // of each checkpoint
	writers  map[string][]string // the conversations that wrote a line, by its text without the space around it
	blames   map[string][]string // the lines of git blame, by file
}

// sample is a line of the project.
type sample struct {
	path, text string
	number     int
	sessions   []string // those that its commit's trailers name
}

// why imports a real project's conversations, and asks about lines of its last commit.
func (b *bench) why() {
	if *conversations == "" {
		return
	}
	bin, dir := cmp.Or(*otherProgram, b.bin), filepath.Join(b.dir, "why")
	work, transcripts := filepath.Join(dir, "project"), filepath.Join(dir, "transcripts")
	check(os.RemoveAll(dir))
	check(os.MkdirAll(transcripts, 0o777))
	run("", "git", "clone", "--quiet", "--no-checkout", *conversations, work)
	_ = exec.Command("git", "-C", work, "checkout", "--quiet").Run() // a mirror may lack the largest files
	run(work, "git", "reset", "--quiet", "--no-refresh")
	run(work, "git", "fetch", "--quiet", "origin", "+refs/remotes/origin/*:refs/remotes/origin/*", "+refs/heads/*:refs/remotes/origin/*")
	t := readTruth(work, transcripts)
	repo := filepath.Join(work, ".foldlog")
	run("", bin, "init", repo)
	run(work, bin, "import", "claude-code", transcripts)
	b.attribution(bin, work, t)
	graphRows(bin, work)

	run(repo, "git", "gc", "--quiet", "--prune=now")
	history := sizeOf(filepath.Join(repo, ".git", "objects"))
	fmt.Printf("| The agent repo's history after packing | %s | with its working copy, %s | | | |\n",
		megabytes(history), megabytes(history+sizeOf(repo)-sizeOf(filepath.Join(repo, ".git"))))
}

func sizeOf(dir string) (size int64) {
	check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			size += must(entry.Info()).Size()
		}
		return err
	}))
	return size
}

// readTruth also writes the longest copy of each conversation to a folder.
func readTruth(work, folder string) truth {
	t, longest := truth{map[string][]string{}, map[string][]string{}, map[string][]string{}}, map[string]int{}
	listing := run(work, "git", "ls-tree", "-r", "--format=%(objectname) %(path)", "origin/"+checkpoints).output
	for line := range strings.Lines(string(listing)) {
		hash, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if path.Base(name) != "full.jsonl" {
			continue
		}
		data, _ := exec.Command("git", "-C", work, "cat-file", "blob", hash).Output() // a mirror may lack the largest
		const key = `"sessionId":"`
		at := bytes.LastIndex(data, []byte(key))
		if at < 0 { // another agent's
			continue
		}
		id, _, _ := bytes.Cut(data[at+len(key):], []byte(`"`))
		session, checkpoint := string(id), strings.ReplaceAll(name, "/", "")[:12]
		t.sessions[checkpoint] = append(t.sessions[checkpoint], session)
		if len(data) > longest[session] {
			longest[session] = len(data)
			check(os.WriteFile(filepath.Join(folder, filepath.Base(session)+".jsonl"), data, 0o666))
		}
	}
	for session := range longest {
		t.readWriters(must(os.ReadFile(filepath.Join(folder, filepath.Base(session)+".jsonl"))))
	}
	return t
}

// readWriters notes each line that is in the new text of an Edit or a Write, and not in the old.
func (t truth) readWriters(transcript []byte) {
	for data := range bytes.Lines(transcript) {
		if !bytes.Contains(data, []byte(`"tool_use"`)) {
			continue
		}
		line := gjson.ParseBytes(data)
		for _, block := range slices.Concat(line.Get("message.content").Array(), line.Get("data.message.message.content").Array()) {
			input := block.Get("input")
			if tool := block.Get("name").Str; tool != "Edit" && tool != "Write" {
				continue
			}
			old := map[string]bool{}
			for text := range strings.Lines(input.Get("old_string").Str) {
				old[strings.TrimSpace(text)] = true
			}
			for text := range strings.Lines(input.Get("new_string").Str + input.Get("content").Str) {
				if text = strings.TrimSpace(text); !old[text] {
					t.writers[text] = append(t.writers[text], line.Get("sessionId").Str)
				}
			}
		}
	}
}

// samples draws lines of over 15 characters, at most ten from a file. With recorded set, it takes
// only those whose commit names a conversation that is there, so that the truth about them is known.
func (b *bench) samples(work string, t truth, recorded bool) (drawn []sample) {
	var all []sample
	for row := range strings.Lines(string(run(work, "git", "grep", "-I", "-n", "-z", "").output)) {
		fields := strings.SplitN(row, "\x00", 3)
		if text := strings.TrimSpace(fields[len(fields)-1]); len(fields) == 3 && len(text) > 15 {
			all = append(all, sample{path: fields[0], number: must(strconv.Atoi(fields[1])), text: text})
		}
	}
	sessions := map[string][]string{} // by commit
	for _, entry := range strings.Split(string(run(work, "git", "log", "-z", "--format=%H %B").output), "\x00") {
		commit, message, _ := strings.Cut(entry, " ")
		for _, trailer := range strings.Split(message, "Entire-Checkpoint: ")[1:] {
			sessions[commit] = append(sessions[commit], t.sessions[trailer[:min(12, len(trailer))]]...)
		}
	}
	taken := map[string]int{}
	for _, i := range rand.New(rand.NewPCG(b.seed, 3)).Perm(len(all)) {
		s := all[i]
		if taken[s.path] == 10 || len(drawn) == *sampleSize {
			continue
		}
		if t.blames[s.path] == nil {
			blame := run(work, "git", "blame", "-l", "-s", "--root", "--", s.path)
			t.blames[s.path] = strings.Split(string(blame.output), "\n")
		}
		commit, _, _ := strings.Cut(t.blames[s.path][s.number-1], " ")
		s.sessions = sessions[commit]
		if s.sessions != nil || !recorded {
			taken[s.path]++
			drawn = append(drawn, s)
		}
	}
	return drawn
}

// attribution asks about each sample. An answer is right if its conversation is the trailer's, or wrote that text.
// It leaves each answer in answers.txt, for reading.
func (b *bench) attribution(bin, work string, t truth) {
	sessionOf := map[string]string{} // by the key in the ids of a conversation's records
	for _, r := range gjson.ParseBytes(run(work, bin, "runs", "--json", "--limit", "0").output).Array() {
		sessionOf[strings.Split(r.Get("id").Str, "_")[1]] = r.Get("metadata.session").Str
	}
	var written, own, wrong, wrongOfAll share
	var ratios []float64
	var answers bytes.Buffer
	judge := func(s sample) (answered, right bool) {
		_, key, _ := strings.Cut(gjson.GetBytes(ask(bin, work, s, "--json"), "blame.patch").Str, "_")
		session := sessionOf[strings.Split(key, "_")[0]]
		return key != "", slices.Contains(s.sessions, session) || slices.Contains(t.writers[s.text], session)
	}
	for _, s := range b.samples(work, t, true) {
		answered, right := judge(s)
		writers := t.writers[s.text]
		written.count(writers != nil, right)
		own.count(slices.ContainsFunc(writers, func(session string) bool { return slices.Contains(s.sessions, session) }), right)
		wrong.count(true, answered && !right)
		var text []byte
		took := timed(func() { text = ask(bin, work, s) })
		ratios = append(ratios, ratio(took, run(work, "git", "blame", "--", s.path).time))
		fmt.Fprintf(&answers, "=== %s:%d right=%t written=%t\n%s\n", s.path, s.number, right, writers != nil, text)
	}
	for _, s := range b.samples(work, t, false) {
		answered, right := judge(s)
		wrongOfAll.count(true, answered && !right)
	}
	check(os.WriteFile(filepath.Join(filepath.Dir(work), "answers.txt"), answers.Bytes(), 0o666))
	written.row("Right conversation, of lines whose text some conversation wrote", atLeast(90))
	own.row("Right conversation, of lines whose text their commit's own conversation wrote", atLeast(90))
	wrong.row("Wrong conversation, of lines whose commit names one", atMost(3))
	wrongOfAll.row("Wrong conversation, of lines from any commit", atMost(3))
	slices.Sort(ratios)
	row("`why` in a new process", "the median", "`git blame` of that file", ratios[len(ratios)/2], atMost(3))
	row("`why` in a new process", "the 90th percentile", "`git blame` of that file", ratios[len(ratios)*9/10], atMost(3))
}

func ask(bin, work string, s sample, flags ...string) []byte {
	cmd := exec.Command(bin, append([]string{"why", fmt.Sprint(s.path, ":", s.number)}, flags...)...)
	cmd.Dir = work
	out, _ := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code != 0 && code != 3 {
		log.Fatalf("%s: %s", cmd, out)
	}
	return out
}

// share counts the cases that belong, and those among them that hold.
type share struct{ part, whole int }

func (s *share) count(belongs, holds bool) {
	if belongs {
		s.whole++
	}
	if belongs && holds {
		s.part++
	}
}

func (s share) row(what string, t target) {
	row(what+" (%)", fmt.Sprint(s.part), fmt.Sprint(s.whole), 100*float64(s.part)/float64(max(1, s.whole)), t)
}

// graphRows judges what was lifted. Noise is a failed file tool, a cancelled call, or a search that found nothing.
func graphRows(bin, work string) {
	list := func(kind string) []gjson.Result {
		return gjson.ParseBytes(run(work, bin, "list", kind, "--json", "--limit", "0").output).Array()
	}
	var unknown, noise share
	for _, eval := range list("eval") {
		unknown.count(true, eval.Get("props.status").Str == "Started")
	}
	slip := regexp.MustCompile(`^(Edit|MultiEdit|Write|Read|Grep|Glob) failed|^(git )?(grep|rg) .* failed \(exit 1\)|Sibling tool call|Cancelled|API Error`)
	for _, failure := range list("failure") {
		noise.count(true, slip.MatchString(failure.Get("props.title").Str+"\n"+failure.Get("props.summary").Str))
	}
	unknown.row("Evals with no result", atMost(15))
	noise.row("Failures that are noise", atMost(10))
}
