package mcp_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
)

func TestOnlyAPersonApproves(t *testing.T) {
	c := newAgent(t).connect()
	c.policies(`
[[rule]]
action = "create_node"
kind = "goal"
effect = "require_approval"
[[rule]]
action = "change_memory"
effect = "deny"
reason = "the memory is frozen"
`)
	c.refused("remember", `{"text":"anything"}`, "the memory is frozen")
	const goal = `{"type":"goal","title":"Rewrite it all"}`
	id := regexp.MustCompile(`approval_\w+`).FindString(c.refused("record", goal, "Tell the user"))
	assert.Equal(t, id, get(c.call("list", `{"kind":"approval_request","status":"pending"}`), "results.0.id"))

	c.refused("update", `{"type":"set_status","id":"`+id+`","status":"approved"}`, "is an approval request, which only")
	c.refused("update", `{"type":"tombstone","id":"`+id+`","reason":"x"}`, "is an approval request, which only")
	c.refused("record", `{"type":"decision","target":"`+id+`","status":"approved","reason":"x"}`, "is an approval request, which only")
	c.refused("record", `{"type":"node","kind":"approval_request","props":{"status":"Approved"}}`, "is an approval request, which only")
	c.refused("record", goal, id)

	c.foldlog("approve", id, "--actor", "user:owner")
	c.call("record", goal)
}

func TestAModelIsNeverAUser(t *testing.T) {
	a := newAgent(t)
	a.env = []string{"FOLDLOG_ACTOR=user:owner"}
	c := a.connect()
	c.call("start_run", `{"id":"r1","task":"work"}`)
	const ops = `[{"CreateNode":{"id":"d1","kind":"decision","props":{"status":"Approved","decided_by":{"kind":"user","id":"owner"}}}}]`
	for _, row := range [][3]string{
		{"record", `{"type":"goal","title":"x","actor":"user:owner"}`, "only as yourself"},
		{"finish_run", `{"id":"r1","outcome":"x","Actor":"user:owner"}`, "only as yourself"},
		{"remember", `{"text":"x","actor":"user:owner"}`, "only as yourself"},
		{"record", `{"type":"decision","status":"approved","reason":"x","decided-by":"user:owner"}`, "only as yourself"},
		{"record", `{"type":"decision","status":"approved","reason":"x","DECIDED_BY":"user:owner"}`, "only as yourself"},
		{"record", `{"type":"ops","ops":` + ops + `}`, "use one of goal, task"},
		{"record", `{"type":"event","kind":"identity.created"}`, "use one of goal, task"},
		{"start_run", `{"type":"ops","task":"x","ops":` + ops + `}`, `no key "ops"`},
		{"record", `{"type":"patch","title":"x","ops":` + ops + `}`, "raw graph ops"},
		{"record", `{"type":"node","kind":"decision","props":{"decided_by":{"kind":"user","id":"owner"}}}`, "has a helper of its own"},
	} {
		c.refused(row[0], row[1], row[2])
	}
	c.call("record", `{"type":"decision","status":"approved","reason":"mine"}`)
	assert.NotContains(t, a.log(), "owner")
	assert.Contains(t, a.log(), `"decided_by":{"kind":"agent","id":"builder"}`)

	out, err := a.command("mcp", "--actor", "user:owner").CombinedOutput()
	require.ErrorContains(t, err, "exit status 4")
	assert.Contains(t, string(out), "never as user:owner")
}

func TestAPersonsVerdictStaysTheirs(t *testing.T) {
	c := newAgent(t).connect()
	c.policies("[ratchet]\nuser_decides = true\n")
	c.call("start_run", `{"task":"work"}`)
	for _, patch := range []string{"p1", "p2"} {
		c.call("record", `{"type":"patch","id":"`+patch+`","title":"A change"}`)
		c.call("record", `{"type":"eval","patch":"`+patch+`","command":"go test","status":"passed"}`)
	}
	c.call("record", `{"type":"decision","id":"mine","target":"p2","status":"approved","reason":"fine"}`)
	for _, decision := range [][3]string{{"yes", "p1", "approved"}, {"no", "p1", "rejected"}, {"later", "p1", "pending"}} {
		c.foldlog("record", "decision", "--id", decision[0], "--target", decision[1], "--status", decision[2], "--reason", "r", "--actor", "user:owner")
	}
	c.foldlog("record", "decision", "--id", "relayed", "--status", "rejected", "--reason", "r", "--decided-by", "user:owner")
	c.foldlog("record", "eval", "--id", "red", "--patch", "p1", "--command", "ci", "--status", "failed", "--actor", "tool:ci")
	for _, row := range [][2]string{
		{`{"type":"link","from":"p2","rel":"approved-by","to":"yes"}`, "settled when it is recorded"},
		{`{"type":"link","from":"p2","rel":"references","to":"yes"}`, "settled when it is recorded"},
		{`{"type":"unlink","from":"p1","rel":"rejected_by","to":"no"}`, "settled when it is recorded"},
		{`{"type":"unlink","from":"p1","rel":"validated_by","to":"red"}`, "settled when it is recorded"},
		{`{"type":"set_status","id":"no","status":"superseded"}`, "the word of user:owner"},
		{`{"type":"set_status","id":"later","status":"approved"}`, "the word of user:owner"},
		{`{"type":"mark_stale","id":"no","reason":"x"}`, "the word of user:owner"},
		{`{"type":"tombstone","id":"relayed","reason":"x"}`, "the word of user:owner"},
		{`{"type":"tombstone","id":"red","reason":"x"}`, "the word of tool:ci"},
		{`{"type":"set_status","id":"p2","status":"promoted"}`, "To approve it as a user, ask the user."},
	} {
		c.refused("update", row[0], row[1])
	}
	c.call("update", `{"type":"tombstone","id":"mine","reason":"it is the user's to decide"}`)
	c.call("update", `{"type":"link","from":"p2","rel":"derived_from","to":"yes"}`)
	c.foldlog("record", "decision", "--target", "p2", "--status", "approved", "--reason", "r", "--actor", "user:owner")
	c.call("update", `{"type":"set_status","id":"p2","status":"promoted"}`)
}

// approvedPatch records a patch that lacks nothing for its promotion but its precondition.
func (c *client) approvedPatch(id, precondition string) {
	c.call("record", `{"type":"patch","id":"`+id+`","title":"A change","preconditions":[`+precondition+`]}`)
	c.call("record", `{"type":"eval","patch":"`+id+`","command":"go test","status":"passed"}`)
	c.call("record", `{"type":"decision","target":"`+id+`","status":"approved","reason":"fine"}`)
}

func newProject(t *testing.T) string {
	dir := t.TempDir()
	agenttest.Git(t, dir, "init")
	agenttest.Write(t, dir, "export.go", "buffer\n")
	agenttest.Git(t, dir, "add", ".")
	agenttest.Git(t, dir, "commit", "-m", "first")
	return dir
}

func TestNoPreconditionIsWaived(t *testing.T) {
	c := newAgent(t).connect()
	c.call("start_run", `{"task":"work"}`)
	c.approvedPatch("p1", `{"ProjectCommitIs":"4f2a9c1"}`)
	c.refused("update", `{"type":"set_status","id":"p1","status":"promoted"}`, "To go ahead without the check, ask the user.")
	c.refused("update", `{"type":"set_status","id":"p1","status":"promoted","accept_unchecked":true}`, "only a person can waive")
	c.refused("update", `{"type":"set_status","id":"p1","status":"promoted","project":"."}`, "cannot name a file or a folder")
	c.refused("update", `{"type":"pin","id":"p1","commit":"1234567"}`, "promote the patch first")
	c.refused("update", `{"type":"attach","id":"p1","kind":"git-commit","uri":"x","hash":"1234567"}`, "promote the patch first")
	assert.Equal(t, "Proposed", get(c.foldlog("show", "p1"), "props.status"))
}

func TestOnlyTheGivenProjectIsRead(t *testing.T) {
	a, project := newAgent(t), newProject(t)
	c := a.connect("--project", project)
	c.call("start_run", `{"task":"work"}`)
	agenttest.Write(t, project, "export.go", "stream\n")
	c.call("record", `{"type":"patch","id":"p1","title":"Stream","commits":"uncommitted"}`)
	assert.Contains(t, agenttest.Read(t, a.dir, get(a.foldlog("show", "p1"), "artifacts.0.uri")), "+stream")
	c.call("record", `{"type":"patch","id":"p0","title":"First","commits":"HEAD"}`)
	assert.Contains(t, a.foldlog("show", "p0"), agenttest.Git(t, project, "rev-parse", "HEAD"))

	c.approvedPatch("p2", fmt.Sprintf(`{"FileHashIs":{"path":"export.go","hash":"%x"}}`, sha256.Sum256([]byte("stream\n"))))
	c.call("update", `{"type":"set_status","id":"p2","status":"promoted"}`)
	agenttest.Write(t, filepath.Dir(project), "diary", "private")
	c.approvedPatch("p3", `{"FileHashIs":{"path":"../diary","hash":"1234567"}}`)
	assert.NotContains(t, c.refused("update", `{"type":"set_status","id":"p3","status":"promoted"}`, "cannot be checked"), fmt.Sprintf("%x", sha256.Sum256([]byte("private"))))
}

func TestAModelNamesNoFile(t *testing.T) {
	c, other := newAgent(t).connect(), newProject(t)
	agenttest.Write(t, other, "diary", "private words")
	agenttest.Write(t, c.dir, "notes.txt", "private words")
	agenttest.Write(t, c.dir, "skills/export/SKILL.md", "---\nname: export\ndescription: Exports\n---\n")
	require.NoError(t, os.Symlink(other, filepath.Join(c.dir, "skills", "linked")))
	c.call("start_run", `{"id":"r1","task":"work"}`)
	diary := quoted(filepath.Join(other, "diary"))
	c.refused("update", `{"type":"attach","id":"r1","kind":"log","file":`+diary+`}`, "cannot name a file")
	c.refused("record", `{"type":"patch","title":"x","project":`+quoted(other)+`}`, "cannot name a file")
	c.refused("record", `{"type":"patch","title":"x","worktree":`+quoted(other)+`}`, "cannot name a file")
	c.refused("record", `{"type":"patch","title":"x","commits":"HEAD"}`, "was given no project")
	for _, path := range []string{diary, `"notes.txt"`, `"."`, `".agent"`, `"skills/../notes.txt"`, `"skills\\..\\notes.txt"`, `"skills-old"`} {
		c.refused("finish_run", `{"id":"r1","outcome":"done","include":[`+path+`]}`, "only what is under skills/")
	}
	c.try("finish_run", `{"id":"r1","outcome":"done","include":["skills/linked/diary"]}`)
	c.call("start_run", `{"id":"r2","task":"work"}`)
	c.call("finish_run", `{"id":"r2","outcome":"done","include":["skills"]}`)
	history := agenttest.Git(t, c.dir, "log", "-p")
	assert.Contains(t, history, "description: Exports")
	assert.NotContains(t, history, "private words")
}
