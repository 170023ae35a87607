package request_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

var accepted = map[string]request.Request{
	`{"type":"goal","title":"t","summary":null}`:                       {Title: "t"},
	"\ufeff{ \"title\": \"t\", \"type\": \"goal\" }\r\n":               {Title: "t"},
	`{"Type":"TOOL_CALL","Tool":"sh","success":false}`:                 {Tool: "sh", Success: new(false)},
	`{"type":"patch","title":"t","addresses":"f"}`:                     {Title: "t", Addresses: []ledger.ID{"f"}},
	`{"type":"patch","title":"t","addresses":["f","g"]}`:               {Title: "t", Addresses: []ledger.ID{"f", "g"}},
	`{"type":"eval","command":"c","status":"passed","score":0}`:        {Command: "c", Status: "passed", Score: new(0.0)},
	`{"type":"decision","status":"s","reason":"r","decided_by":"u:m"}`: {Status: "s", Reason: "r", DecidedBy: "u:m"},
	`{"type":"event","kind":"a.b","payload":null,"run":"r"}`:           {Kind: "a.b", Payload: []byte("null"), Run: "r"},
	`{"type":"goal","title":"t","metadata":{"n":9007199254740993}}`:    {Title: "t", Metadata: []byte(`{"n":9007199254740993}`)},
}

var refused = map[string]string{
	``:                             "invalid request",
	`{"type":"goal"`:               "invalid request",
	`[]`:                           "must be a JSON object",
	`{"title":"t"}`:                `needs the key "type"`,
	`{"type":7}`:                   `needs the key "type"`,
	`{"type":"gaol"}`:              `unknown type "gaol"`,
	`{"type":"goal"}`:              `needs the key "title"`,
	`{"type":"goal","title":null}`: `needs the key "title"`,
	`{"type":"goal","titel":"t"}`:  `no key "titel"`,
	`{"type":"goal","title":1}`:    "title must be a string",
	`{"type":"goal","title":"a","title":"b"}`: "title",
	`{"type":"goal","title":"a","Title":"b"}`: "given twice",
	`{"type":"patch","addresses":[1]}`:        "addresses must be a list of strings",
	`{"type":"patch","addresses":[null]}`:     "addresses must be a list of strings",
	`{"type":"eval","score":"1"}`:             "score must be a number",
	`{"type":"tool-call","success":"no"}`:     "success must be true or false",
	`{"type":"ops","ops":[{"Explode":{}}]}`:   "invalid",
	`{"type":"ops","ops":[null]}`:             "invalid",
	`{"type":"ops","ops":{}}`:                 "ops cannot hold object",
	strings.Repeat("[", 5000):                 "invalid request",
}

func TestParseAccepts(t *testing.T) {
	for text, want := range accepted {
		got, err := request.Parse([]byte(text))
		require.NoError(t, err, text)
		want.Type = got.Type
		assert.Equal(t, want, *got, text)
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range refused {
		_, err := request.Parse([]byte(text))
		assert.ErrorContains(t, err, want, "%.60s", text)
		assert.Equal(t, 4, request.Code(err), "%.60s", text)
	}
}

// Whatever arrives is either refused as invalid, or carried out into a log that still folds.
func FuzzParse(f *testing.F) {
	for text := range accepted {
		f.Add([]byte(text))
	}
	for text := range refused {
		f.Add([]byte(text))
	}
	f.Add([]byte(`{"type":"ops","ops":[{"UpdateNode":{"id":"r","props":{"a":"\ud800"}}}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := request.Parse(text)
		if err != nil {
			require.ErrorIs(t, err, ledger.ErrInvalid)
			return
		} else if r.File != "" { // it would read any path on this machine
			return
		}
		l, err := ledger.New(t.Context(), eventlog.NewMemory(), ledger.Options{})
		require.NoError(t, err)
		_, err = l.StartRun(t.Context(), ledger.RunSpec{ID: "r", Task: "fuzz"})
		require.NoError(t, err)
		_, err = (&request.Session{Ledger: l}).Do(t.Context(), r)
		require.Contains(t, []int{0, 3, 4}, request.Code(err), "%v", err)
		_, err = fold.Log(t.Context(), l.Store())
		require.NoError(t, err)
	})
}
