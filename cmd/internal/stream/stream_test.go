package stream_test

import (
	"bufio"
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/cmd/internal/stream"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

// client has a log in memory, with the open run r and the failures f and g.
type client struct {
	*testing.T
	ledger  *ledger.Ledger
	service *service.Service
}

func newClient(t *testing.T) client {
	l, err := ledger.New(t.Context(), eventlog.NewMemory(), ledger.Options{})
	require.NoError(t, err)
	c := client{t, l, service.Over(l, service.Config{Caller: service.Stream})}
	t.Cleanup(func() { assert.NoError(t, c.service.Close()) })
	c.ask(`{"type":"run-start","id":"r","task":"try"}`)
	c.ask(`{"type":"failure","id":"f","title":"slow"}`)
	c.ask(`{"type":"failure","id":"g","title":"wrong"}`)
	return c
}

func (c client) ask(line string) gjson.Result {
	var replies strings.Builder
	require.NoError(c, stream.Serve(c.Context(), c.service, strings.NewReader(line), bufio.NewWriter(&replies)))
	return gjson.Parse(replies.String())
}

// Each write is followed by a path into the lineage of the node n, and what it holds.
var accepted = [][3]string{
	{`{"type":"goal","id":"n","title":"t","summary":null}`, "root.props.title", `"t"`},
	{"\ufeff{ \"title\": \"t\", \"id\": \"n\", \"type\": \"goal\" }\r\n", "root.props.title", `"t"`},
	{`{"Type":"TOOL_CALL","ID":"n","Tool":"sh","success":false}`, "root.props.success", `false`},
	{`{"type":"patch","id":"n","title":"t","addresses":"f"}`, `outgoing.#(rel=="addresses")#.to`, `["f"]`},
	{`{"type":"patch","id":"n","title":"t","addresses":["f","g"]}`, `outgoing.#(rel=="addresses")#.to`, `["f","g"]`},
	{`{"type":"eval","id":"n","command":"c","status":"passed","score":0.5}`, "root.props.score", `0.5`},
	{`{"type":"decision","id":"n","status":"pending","reason":"r","decided_by":"user:m"}`, "root.props.decided_by.id", `"m"`},
	{`{"type":"goal","id":"n","title":"t","metadata":{"n":9007199254740993}}`, "root.props.metadata.n", `9007199254740993`},
	{`{"type":"goal","id":"n","title":"t","run":"none","actor":"user:m"}`, "[run,origin.actor.id]", `[null,"m"]`},
}

func TestRequestsAsClientsSpellThem(t *testing.T) {
	for _, row := range accepted {
		c := newClient(t)
		require.JSONEq(t, `{"id":"n"}`, c.ask(row[0]).Raw)
		assert.Equal(t, row[2], c.ask(`{"type":"lineage","id":"n","depth":2.0}`).Get("result").Get(row[1]).Raw, row[0])
	}
}

// counting is a store that counts its appends, and can fail them.
type counting struct {
	eventlog.Store
	appends int
	failure error
}

type countingWriter struct {
	eventlog.Writer
	store *counting
}

func (s *counting) Lock(ctx context.Context) (eventlog.Writer, error) {
	w, err := s.Store.Lock(ctx)
	return countingWriter{w, s}, err
}

func (w countingWriter) Append(ctx context.Context, stream eventlog.Stream, end eventlog.Cursor, lines []byte) (eventlog.Cursor, error) {
	w.store.appends++
	if w.store.failure != nil {
		return end, w.store.failure
	}
	return w.Writer.Append(ctx, stream, end, lines)
}

func TestRecordsWrittenAheadShareAnAppend(t *testing.T) {
	store := &counting{Store: eventlog.NewMemory()}
	l, err := ledger.New(t.Context(), store, ledger.Options{})
	require.NoError(t, err)
	c := client{t, l, service.Over(l, service.Config{Caller: service.Stream})}
	defer c.service.Close()
	ask := func(lines ...string) string {
		var replies strings.Builder
		require.NoError(t, stream.Serve(t.Context(), c.service, strings.NewReader(strings.Join(lines, "\n")+"\n"), bufio.NewWriter(&replies)))
		return gjson.Get(replies.String(), `..#.[id,code,result.root.id].0`).Raw
	}

	store.failure = assert.AnError
	assert.Equal(t, `[1,1]`, ask(`{"type":"goal","id":"g","title":"lost"}`, `{"type":"task","id":"t","title":"lost","goal":"g"}`))

	store.failure, store.appends = nil, 0
	lines := []string{
		`{"type":"goal","id":"g","title":"kept"}`,
		`{"type":"task","id":"refused","title":"t","goal":"absent"}`,
		`{"type":"task","id":"t","title":"kept","goal":"g"}`,
		`{"type":"lineage","id":"t"}`,
		`not JSON`,
	}
	const repeats = 200
	for range repeats {
		lines = append(lines, `{"type":"goal","id":"g","title":"kept"}`)
	}
	assert.Equal(t, `["g",3,"t","t",4`+strings.Repeat(`,"g"`, repeats)+`]`, ask(lines...))
	assert.Less(t, store.appends, repeats/2)
}

func TestNullIsAValueOfAStateDocument(t *testing.T) {
	c := newClient(t)
	assert.JSONEq(t, `{"id":"state:k","key":"k","revision":1}`, c.ask(`{"type":"state-set","key":"k","value":null}`).Raw)
	assert.Equal(t, "null", c.ask(`{"type":"state-get","key":"k"}`).Get("result.value").Raw)
}

func TestARefusalHasItsRemediesAsData(t *testing.T) {
	c := newClient(t)
	first := c.ask(`{"type":"remember","text":"Never push with --force to the shared main branch"}`).Get("id").Str
	refusal := c.ask(`{"type":"remember","text":"Never ever push with --force to the shared main branch"}`)
	assert.Contains(t, refusal.Get("error").Str, "Never push with --force")
	assert.Equal(t, `["supersedes","force"]`, refusal.Get("remedies.#.option").Raw)
	assert.Equal(t, first, refusal.Get("remedies.0.value").Str)
}

var refused = map[string]string{
	`{"type":"goal"`:               "invalid request",
	`[]`:                           "must be a JSON object",
	`{"title":"t"}`:                `needs the key "type"`,
	`{"type":7}`:                   `needs the key "type"`,
	`{"type":"gaol"}`:              `unknown type "gaol"`,
	`{"type":"goal"}`:              `needs the key "title"`,
	`{"type":"goal","title":null}`: `needs the key "title"`,
	`{"type":"goal","titel":"t"}`:  `no key "titel"`,
	`{"type":"goal","title":1}`:    "title must be a string",
	`{"type":"goal","title":"a","title":"b"}`:                       "title",
	`{"type":"goal","title":"a","Title":"b"}`:                       "given twice",
	`{"type":"patch","addresses":[1]}`:                              "addresses must be a list of strings",
	`{"type":"patch","addresses":[null]}`:                           "addresses must be a list of strings",
	`{"type":"eval","score":"1"}`:                                   "score must be a number",
	`{"type":"tool-call","success":"no"}`:                           "success must be true or false",
	`{"type":"ops","ops":[{"Explode":{}}]}`:                         "invalid",
	`{"type":"ops","ops":[null]}`:                                   "invalid",
	`{"type":"list","limit":1.5}`:                                   "limit cannot hold number",
	`{"type":"init"}`:                                               `unknown type "init"`,
	`{"type":"events","follow":true}`:                               `leave out "follow"`,
	`{"type":"attach","id":"r","kind":"k","content":"a","uri":"b"}`: "exactly one of",
	`{"type":"attach","id":"r","kind":"k","base64":"!"}`:            "base64",
	`{"type":"ops","ops":{}}`:                                       "ops cannot hold object",
	strings.Repeat("[", 5000):                                       "invalid request",
}

func TestRefusals(t *testing.T) {
	c := newClient(t)
	for text, want := range refused {
		reply := c.ask(text)
		assert.Contains(t, reply.Get("error").Str, want, "%.60s", text)
		assert.EqualValues(t, 4, reply.Get("code").Int(), "%.60s", text)
	}
}

// Whatever arrives is either refused, or carried out into a log that still folds.
func FuzzRequest(f *testing.F) {
	for _, row := range accepted {
		f.Add(row[0])
	}
	for text := range refused {
		f.Add(text)
	}
	f.Add(`{"type":"ops","ops":[{"UpdateNode":{"id":"r","props":{"a":"\ud800"}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range []string{"file", "dir", "path", "project", "commits", `\u00`, "check", "branches"} {
			if strings.Contains(strings.ToLower(strings.NewReplacer("-", "", "_", "", " ", "").Replace(text)), key) {
				t.Skip("it could name any path on this machine")
			}
		}
		c := newClient(t)
		require.Contains(t, []int64{0, 2, 3, 4}, c.ask(text).Get("code").Int())
		_, err := fold.Log(t.Context(), c.ledger.Store())
		require.NoError(t, err)
	})
}

func TestRecordsWrittenAheadGoToTheirOwnRuns(t *testing.T) {
	l, err := ledger.New(t.Context(), eventlog.NewMemory(), ledger.Options{})
	require.NoError(t, err)
	s := service.Over(l, service.Config{Caller: service.Stream})
	defer s.Close()
	var replies strings.Builder
	require.NoError(t, stream.Serve(t.Context(), s, strings.NewReader(`{"type":"run-start","id":"a","task":"a"}
{"type":"goal","id":"g1","title":"t"}
{"type":"goal","id":"g2","title":"t","run":"none"}
{"type":"goal","id":"g3","title":"t"}
{"type":"run-start","id":"b","task":"b"}
{"type":"goal","id":"g4","title":"t","run":"a"}
{"type":"goal","id":"g5","title":"t","run":"b"}
{"type":"goal","id":"g6","title":"t"}
{"type":"run-finish","id":"a","outcome":"done"}
{"type":"goal","id":"g7","title":"t"}
{"type":"goal","id":"g8","title":"t","run":"a"}
`), bufio.NewWriter(&replies)))
	g, err := l.Graph(t.Context())
	require.NoError(t, err)
	runs := map[ledger.ID]ledger.ID{}
	for goal := range g.Newest("goal") {
		origin, _ := g.Origin(goal.ID)
		runs[goal.ID] = origin.RunID
	}
	assert.Equal(t, map[ledger.ID]ledger.ID{"g1": "a", "g2": "", "g3": "a", "g4": "a", "g5": "b", "g7": "b"}, runs, replies.String())
}
