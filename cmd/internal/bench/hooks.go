package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// hooks sets each event of a Claude Code turn against a plain record, each in a new process on the same repo.
func (b *bench) hooks() {
	const turns = 101
	dir, prose := b.realAgent("hooks"), generator{random: rand.New(rand.NewPCG(b.seed, 2))}
	file := must(os.Create(filepath.Join(b.dir, "transcript.jsonl")))
	defer file.Close()
	quote := func(text string) []byte { return must(json.Marshal(text)) }
	output, source, n := quote(prose.text(300)), quote(prose.text(3000)), 0
	hook := func(event, fields string) time.Duration {
		var stderr bytes.Buffer
		cmd := exec.Command(b.bin, "hook", "claude-code")
		cmd.Dir, cmd.Stderr = dir, &stderr
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":%s,"transcript_path":%s,%s}`, event, quote(dir), quote(file.Name()), fields))
		took := timed(func() { check(cmd.Run()) })
		if stderr.Len() > 0 {
			log.Fatalf("the %s hook: %s", event, &stderr)
		}
		return took
	}
	tool := func(name, input, response string) time.Duration {
		n++
		must(fmt.Fprintf(file, `{"type":"assistant","sessionId":"s","message":{"id":"m%d","model":"m","content":[{"type":"tool_use","id":"t%[1]d","name":%q,"input":%s}]}}`+"\n"+
			`{"type":"user","sessionId":"s","message":{"content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":%[4]s}]},"toolUseResult":%s}`+"\n", n, name, input, output, response))
		return hook("PostToolUse", fmt.Sprintf(`"tool_use_id":"t%d","tool_name":%q,"tool_input":%s,"tool_response":%s`, n, name, input, response))
	}
	shell := func(command string) func() time.Duration {
		return func() time.Duration {
			return tool("Bash", fmt.Sprintf(`{"command":%q}`, command), fmt.Sprintf(`{"stdout":%s,"stderr":""}`, output))
		}
	}
	t := medians(turns,
		func() time.Duration {
			return run(dir, b.bin, "record", "goal", "--run", "none", "--title", prose.text(8)).time
		},
		func() time.Duration {
			return hook("UserPromptSubmit", fmt.Sprintf(`"prompt":%s`, quote(prose.text(30))))
		},
		shell("git status --short"),
		func() time.Duration {
			return tool("Edit", fmt.Sprintf(`{"file_path":"src/%d.go"}`, n), fmt.Sprintf(`{"originalFile":%s}`, source))
		},
		shell("cd src && go test ./..."),
		func() time.Duration { return hook("Stop", fmt.Sprintf(`"last_assistant_message":%s`, output)) })
	made := gjson.GetBytes(run(dir, b.bin, "list", "eval", "--run", gjson.GetBytes(run(dir, b.bin, "runs", "--json").output, "0.id").Str, "--limit", "1000", "--json").output, "#").Int()
	if made != turns {
		log.Fatalf("the hooks recorded %d evals in %d turns", made, turns)
	}
	for i, what := range [...]string{"a prompt", "a tool call", "an edit, lifted to a patch", "a test, lifted to an eval", "a turn's end, with its transcript"} {
		row("`hook` for "+what, show(t[i+1]), "`record`, "+show(t[0]), ratio(t[i+1], t[0]), atMost(1.5))
	}
	b.watching()
}

// watching sets the hook after a shell command against a plain record, in a project of 5,000 files.
func (b *bench) watching() {
	const files, rounds = 5000, 51
	work, prose := filepath.Join(b.dir, "watched"), generator{random: rand.New(rand.NewPCG(b.seed, 4))}
	check(os.RemoveAll(work))
	name := func(i int) string { return filepath.Join(work, fmt.Sprint("pkg", i/20), fmt.Sprint(i, ".go")) }
	for i := range files {
		check(os.MkdirAll(filepath.Dir(name(i)), 0o777))
		check(os.WriteFile(name(i), []byte(strings.ReplaceAll(prose.text(200), " the ", "\n")), 0o666))
		check(os.Chtimes(name(i), time.Time{}, time.Now().Add(-time.Hour))) // git reads a file that is as new as its index
	}
	for _, args := range []string{"init --quiet", "add .", "-c user.name=b -c user.email=b@example.com commit --quiet -m start"} {
		run(work, "git", strings.Fields(args)...)
	}
	run(work, b.bin, "setup", "claude-code")
	n := 0
	hook := func(event, fields string) time.Duration {
		n++
		cmd := exec.Command(b.bin, "hook", "claude-code")
		cmd.Dir, cmd.Stderr = work, os.Stderr
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":%s,"tool_use_id":"t%d",%s}`, event, must(json.Marshal(work)), n, fields))
		return timed(func() { check(cmd.Run()) })
	}
	const shell = `"tool_name":"Bash","tool_input":{"command":"./generate"},"tool_response":{"stdout":""}`
	hook("UserPromptSubmit", `"prompt":"generate it"`)
	t := medians(rounds,
		func() time.Duration {
			return run(work, b.bin, "record", "goal", "--run", "none", "--title", prose.text(8)).time
		},
		func() time.Duration { return hook("PostToolUse", shell) },
		func() time.Duration {
			check(os.WriteFile(name(n), append(must(os.ReadFile(name(n))), "\n"+prose.text(8)...), 0o666))
			return hook("PostToolUse", shell)
		})
	if seen := bytes.Count(run(work, b.bin, "list", "tool_call", "--limit", "0", "--json").output, []byte("diff --git")); seen != rounds {
		log.Fatalf("the hooks saw %d of %d edits", seen, rounds)
	}
	for i, what := range [...]string{"changed nothing", "changed a file"} {
		row("`hook` after a shell command that "+what+", among 5,000 files", show(t[i+1]), "`record`, "+show(t[0]), ratio(t[i+1], t[0]), atMost(3))
	}
}
