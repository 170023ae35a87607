package memory_test

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func TestAFactExpires(t *testing.T) {
	a := inRepo(t)
	digest := func() string {
		must(a.l.Commit(t.Context()))
		return agenttest.Read(t, a.dir(), "memory/active_memory.md")
	}
	soon := time.Now().Add(1500 * time.Millisecond)
	id := a.remember(memory.Note{Text: "The office is closed", Tags: []string{"work"}, Expires: soon})
	lasting := a.remember(memory.Note{Text: "The office has a lift", Expires: soon.Add(time.Hour)})
	digest()
	time.Sleep(time.Until(soon))

	assert.Equal(t, []string{lasting}, a.ask("office"))
	assert.Equal(t, []string{lasting}, a.list(memory.Filter{}))
	assert.Len(t, a.list(memory.Filter{All: true}), 2)
	assert.Equal(t, 1, a.counts().Facts)
	assert.Equal(t, memory.Expired, a.show(id).Status)
	assert.NotContains(t, digest(), "closed")

	dir, other := t.TempDir(), inMemory(t)
	assert.Equal(t, 1, must(a.ExportMarkdown(t.Context(), dir)).Facts)
	assert.Equal(t, 2, must(other.ImportPerstate(t.Context(), dir)).Facts)
	assert.Equal(t, a.show(lasting).ExpiresMS, other.show(lasting).ExpiresMS)

	renewed := a.show(a.remember(memory.Note{Text: "The office is closed"}))
	assert.Equal(t, []any{id, memory.Live, []string{"work"}}, []any{renewed.Supersedes, renewed.Status, renewed.Tags})
}

func TestMergeKeepsABodyThatIsOnlyPartOfASentence(t *testing.T) {
	a := inRepo(t)
	a.set(memory.EntityChange{Name: "db", Body: new("never safe to restart")})
	a.set(memory.EntityChange{Name: "pg", Body: new("safe to restart")})
	a.set(memory.EntityChange{Name: "sql", Body: new("safe to restart")})
	a.id(a.MergeEntities(t.Context(), "pg", "db"))
	a.id(a.MergeEntities(t.Context(), "sql", "db"))
	assert.Equal(t, "never safe to restart\n\nsafe to restart", a.entity("db").Body)
}

func TestMergeJoinsTwoEntities(t *testing.T) {
	a, ctx := inRepo(t), t.Context()
	old := a.set(memory.EntityChange{Name: "pgsql", Label: "The Elephant", Type: "tool", Aliases: []string{"pg"}, Body: new("Runs on db1."),
		Extra: map[string]json.RawMessage{"port": []byte("5432")}})
	a.set(memory.EntityChange{Name: "postgres", Type: "service", Body: new("Holds invoices.")})
	for _, key := range []string{"billing", "search", "tape"} {
		a.set(memory.EntityChange{Name: key})
	}
	for _, r := range []memory.RelationChange{
		{From: "billing", Type: "uses", To: "pgsql", Note: "for invoices"}, {From: "billing", Type: "uses", To: "postgres", Note: "read-only"},
		{From: "search", Type: "uses", To: "pgsql"}, {From: "pgsql", Type: "same-as", To: "postgres"},
		{From: "pgsql", Type: "uses", To: "tape"}, {From: "pgsql", Type: "uses", To: "tape", End: true},
	} {
		a.relate(r)
	}
	r := must(a.MergeEntities(ctx, "pg", "postgres"))
	assert.Contains(t, r.Warning, "keeps its own type")
	assert.Equal(t, memory.Receipt{ID: r.ID, Existing: true}, must(a.MergeEntities(ctx, "pgsql", "postgres")))

	for _, name := range []string{"pgsql", "pg", "the elephant", old} {
		assert.Equal(t, r.ID, a.entity(name).ID, name)
	}
	e := a.entity("postgres")
	assert.Equal(t, []string{"Holds invoices.\n\nRuns on db1.", "service", "5432"}, []string{e.Body, e.Type, string(e.Extra["port"])})
	var relations []string
	for _, r := range must(a.Neighbours(ctx, "postgres", memory.Walk{Direction: memory.Both, All: true})) {
		relations = append(relations, r.From+" "+r.To+" "+string(r.Status)+" "+r.Note)
	}
	assert.ElementsMatch(t, []string{
		"billing postgres live for invoices\n\nread-only", "search postgres live ", "pgsql tape ended ", "pgsql postgres ended ",
	}, relations)
	assert.Equal(t, memory.Counts{Entities: 4, Relations: 2, EndedRelations: 2}, a.counts())
	assert.Equal(t, old, a.show("postgres").Chain[0].ID)

	a.id(a.MergeEntities(ctx, "postgres", "tape"))
	assert.Equal(t, old, a.show("pg").Chain[0].ID)
	_, err := a.MergeEntities(ctx, "tape", "TAPE")
	require.ErrorIs(t, err, ledger.ErrInvalid)
	_, err = a.MergeEntities(ctx, "nothing", "tape")
	assert.ErrorIs(t, err, ledger.ErrNotFound)
}

func TestImportMCPMemory(t *testing.T) {
	a, dir := inRepo(t), t.TempDir()
	load := func(text string) (memory.Imported, error) {
		agenttest.Write(t, dir, "memory.jsonl", text)
		return a.ImportMCPMemory(t.Context(), filepath.Join(dir, "memory.jsonl"))
	}
	a.set(memory.EntityChange{Name: "acme", Body: new("Our client.")})
	file := "\ufeff" + `{"type":"relation","from":"Ana Silva","to":"Acme","relationType":"works at"}` + "\r\n\r\n" +
		`{"type":"entity","name":"Ana Silva","entityType":"person","observations":["Likes tea","Lives in Porto"],"createdAt":"2026"}` + "\r\n" +
		`{"type":"entity","name":"Acme","entityType":"company","observations":["Makes anvils"]}` + "\r\n" + `{"type":"entity","name":"Tor`
	r := must(load(file))
	assert.Equal(t, []int{2, 1, 1}, []int{r.Entities, r.Relations, len(r.Skipped)})
	ana := a.entity("ana silva")
	assert.Equal(t, []string{"person", "- Likes tea\n- Lives in Porto", `"2026"`}, []string{ana.Type, ana.Body, string(ana.Extra["createdAt"])})
	assert.Equal(t, "Our client.\n- Makes anvils", a.entity("acme").Body)
	assert.Equal(t, "acme", must(a.Neighbours(t.Context(), "Ana Silva", memory.Walk{}))[0].To)

	a.set(memory.EntityChange{Name: "Ana Silva", Body: new("- Likes tea")})
	a.id(a.Forget(t.Context(), "acme", "gone"))
	assert.Equal(t, 3, must(load(file)).Known)
	must(load(`{"entities": [{"name": "Ana Silva", "observations": ["Lives in Porto", "Has a cat"]}], "relations": []}`))
	assert.Equal(t, "- Likes tea\n- Has a cat", a.entity("Ana Silva").Body)
	_, err := load("name,type\n")
	assert.ErrorIs(t, err, ledger.ErrInvalid)
}

func TestFrontMatterIsNeverSilentlyRetyped(t *testing.T) {
	a, dir := inMemory(t), t.TempDir()
	agenttest.Write(t, dir, "entities/a/entity.md", "---\ntype: []\nlabel: [WIP]\ncreated: {{date}}\naliases: [[Alpha]]\n---\n")
	agenttest.Write(t, dir, "entities/b/entity.md", "---\ntype: [tool, idea]\n---\n")
	r := must(a.ImportPerstate(t.Context(), dir))
	first, second := a.entity("alpha"), a.entity("b")
	assert.Equal(t, []string{"", "[WIP]", `"{{date}}"`}, []string{first.Type, first.Label, string(first.Extra["created"])})
	assert.Equal(t, []string{"", `["tool","idea"]`}, []string{second.Type, string(second.Extra["type"])})
	assert.Equal(t, []string{"entities/b/entity.md: type is not one text, so it is kept among the extra fields"}, r.Notes)
}

func TestAPolicyRefusesContactDetails(t *testing.T) {
	a := inRepo(t)
	policy := func(list string) error {
		agenttest.Write(t, a.dir(), ".agent/policies.toml", "[memory]\nrefuse = "+list+"\n")
		_, err := a.l.Commit(t.Context(), ".agent/policies.toml")
		return err
	}
	a.say("Ana is ana@example.com, on +44 20 7946 0958")
	require.ErrorContains(t, policy(`["address"]`), "line 2")
	require.NoError(t, policy(`["Email"]`))
	a.say("Ben is on +44 20 7946 0959")
	_, err := a.SetEntity(t.Context(), memory.EntityChange{Name: "ben", Aliases: []string{"ben@example.com"}})
	require.ErrorIs(t, err, ledger.ErrSecret)
	assert.NotContains(t, a.stream(), "ben@")
}
