package memory_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func TestEachScriptFindsItsOrdinaryForms(t *testing.T) {
	a := inMemory(t)
	for text, queries := range map[string][]string{
		"S3Bucket and OAuth2Client are in C++17": {"bucket", "s3", "OAuth2", "oauth", "client", "C++", "Ｃ＋＋"},
		"The port to ASP.NET uses C#":            {".NET", "dotnet", "c#"},
		"ﾃﾞｰﾀﾍﾞｰｽを移行":                            {"データベース"},
		"키는 금고에 보관한다":                            {"키를", "키", "금고를"},
		"Перед выпуском проверь миграцию базы":   {"миграция", "база", "выпуск"},
		"وجدت المفتاح بالمكتب":                   {"مفتاح", "مكتب", "المكتب"},
		"המפתח נמצא במשרד":                       {"מפתח", "משרד", "המשרד"},
		"Το κλειδί του διακομιστή":               {"διακομιστής"},
		"Prends l'avion":                         {"avion"},
	} {
		id := a.say(text)
		for _, query := range queries {
			assert.Equal(t, []string{id}, a.ask(query), query)
		}
	}
	a.say("쿠키는 API를 쓴다")
	assert.Len(t, a.ask("키를"), 1)
	for _, query := range []string{"net", "c", "l'eau", "URL를"} {
		assert.Empty(t, a.ask(query), query)
	}
}

func TestASettingAddsLanguages(t *testing.T) {
	var warnings []string
	a := over(t, agenttest.New(t, ledger.Options{Warn: func(message string) { warnings = append(warnings, message) }}))
	id := a.say("Ayer migramos la base")
	assert.Empty(t, a.ask("migraron"))

	agenttest.Write(t, a.dir(), ".agent/config.toml", "[memory]\nlanguages = [\"Spanish\", \"en\", \"elvish\"]\n")
	assert.Equal(t, []string{id}, over(t, a.l).ask("migraron"))
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `"elvish"`)
}

func TestAQuestionsTimeCounts(t *testing.T) {
	now := time.Now()
	var lines strings.Builder
	add := func(id string, at time.Time, text string) {
		fmt.Fprintf(&lines, `{"id":%q,"ts_ms":%d,"text":%q}`+"\n", id, at.UnixMilli(), text)
	}
	add("may", time.Date(2021, 5, 12, 12, 0, 0, 0, time.UTC), "The deploy failed on a full disk, after a long wait")
	add("told", time.Date(2021, 9, 2, 12, 0, 0, 0, time.UTC), "The deploy failed last month on a bad key")
	add("week", now.AddDate(0, 0, -7), "The deploy failed on a time-out, after a long wait")
	for i := range 150 {
		add(fmt.Sprint("f", i), time.Date(2022, 2, 1, i, 0, 0, 0, time.UTC), "The deploy failed last week")
	}
	a := withLines(t, lines.String())
	for query, want := range map[string]string{
		"why did the deploy fail in May 2021?": "may", "deploy on 12 May": "may", "why did the deploy fail in August 2021?": "told", "why did the deploy fail last week?": "week",
	} {
		assert.Equal(t, want, a.ask(query)[0], query)
	}
	assert.Equal(t, []string{"may"}, a.ask("what happened in May 2021?"))
	assert.Equal(t, "week", a.ask("what happened last week?")[0])
	assert.Empty(t, a.ask("what did the zebra eat last week?"))
	assert.Equal(t, []string{"week"}, a.recall(memory.Query{Text: "deploy", Since: now.AddDate(0, 0, -8)}))
	assert.Equal(t, []string{"may"}, a.recall(memory.Query{Text: "deploy", Until: time.Date(2021, 6, 1, 0, 0, 0, 0, time.UTC)}))
}

func TestAQuestionsSubjectCounts(t *testing.T) {
	a := inMemory(t)
	apart := func(text string) string {
		a.say("filler one " + text[:1] + fmt.Sprint(len(text)))
		a.say("filler two " + text[:1] + fmt.Sprint(len(text)))
		return a.say(text)
	}
	hers := apart("Ana prefers green tea in the early morning")
	apart("Ben prefers tea, says Ana")
	assert.Equal(t, hers, a.ask("what tea does ana prefer?")[0])

	a.set(memory.EntityChange{Name: "postgres", Aliases: []string{"main database", "pg"}})
	named := apart("Postgres is backed up nightly, to tape")
	linked := apart("Its vacuum runs on Sundays, at great length")
	a.relate(memory.RelationChange{From: linked, Type: "describes", To: "pg"})
	apart("Redis is backed up")
	apart("Another vacuum runs")
	for query, want := range map[string]string{"how is pg backed up?": named, "how is the main database backed up?": named, "does the pg vacuum run?": linked} {
		assert.Equal(t, want, a.ask(query)[0], query)
	}
}

func TestHopsBringNeighbours(t *testing.T) {
	a := inMemory(t)
	ids := map[string]string{}
	for _, key := range []string{"billing", "postgres", "disk", "redis"} {
		ids[key] = a.set(memory.EntityChange{Name: key})
	}
	a.relate(memory.RelationChange{From: "billing", Type: "uses", To: "postgres"})
	a.relate(memory.RelationChange{From: "disk", Type: "holds", To: "postgres"})
	a.relate(memory.RelationChange{From: "billing", Type: "uses", To: "redis"})
	a.relate(memory.RelationChange{From: "billing", Type: "uses", To: "redis", End: true})
	for hops, want := range [][]string{{ids["billing"]}, {ids["billing"], ids["postgres"]}, {ids["billing"], ids["postgres"], ids["disk"]}} {
		assert.Equal(t, want, a.recall(memory.Query{Text: "billing", Hops: hops}))
	}
	fact := a.say("Invoices go out late")
	a.relate(memory.RelationChange{From: fact, Type: "about", To: "billing"})
	hits := must(a.Recall(t.Context(), memory.Query{Text: "invoices", Hops: 1}))
	require.Len(t, hits, 2)
	assert.Equal(t, fact+" about billing", hits[1].Via)
}
