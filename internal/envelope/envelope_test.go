package envelope

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	good = `{"id":"e1","schema_version":1,"ts_ms":5,"actor":{"kind":"agent","id":"a"},"kind":"state.ops_applied",` +
		`"payload":[{"CreateNode":{"id":"n","kind":"goal","props":{"a":"\"}\\"}}}],"causation_id":null,"correlation_id":"r"}`
	reordered = ` {"payload": [ {"DeleteRelation": {"to":"b","rel":"r","from":"\u0061"}} ], "kind":"state.ops_applied",` +
		`"actor":{"id":"","kind":"user"},"ts_ms":-1,"schema_version":1,"id":"e2","extra":0}` + "\r\n"
)

func parse(line string) (e Event, err error) {
	if err = new(Parser).Parse([]byte(line), &e); err == nil {
		err = e.BadOps
	}
	return e, err
}

func TestRefusals(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, test := range []struct{ old, new, want string }{
		{`"id":"e1",`, ``, `the key "id" is missing`},
		{`"id":"e1"`, `"id":1`, "id must be a string"},
		{`"ts_ms":5`, `"ts_ms":5,"ts_ms":6`, `"ts_ms" appears twice`},
		{`"ts_ms":5`, `"ts_ms":9223372036854775808`, "ts_ms must be a whole number"},
		{`"schema_version":1`, `"schema_version":0`, "must be 1"},
		{`1,"ts_ms":5`, `2,"ts_ms":"noon"`, "needs a newer version"},
		{`,"id":"a"`, ``, "actor needs"},
		{`CreateNode`, `MakeNode`, `unknown op "MakeNode"`},
		{`CreateNode`, `MarkStale`, `MarkStale needs a valid "reason"`},
		{`}}}]`, `}},"x":1}]`, "exactly one key"},
		{`"payload":`, `"payload":{},"x":`, "must be JSON of the form [...]"},
		{`"\"}\\"`, nested(MaxDepth - 4), "more than 1000 levels"},
		{good, ">>>>>>> theirs", "conflict marker"},
	} {
		_, err := parse(strings.Replace(good, test.old, test.new, 1))
		assert.ErrorContains(t, err, test.want)
	}
	_, err := parse(strings.Replace(good, `"\"}\\"`, nested(MaxDepth-5), 1))
	assert.NoError(t, err)
}

func TestFusedAfterEveryByte(t *testing.T) {
	for size := 1; size < len(good); size++ {
		for _, whole := range []string{good, reordered} {
			_, err := parse(good[:size] + whole)
			require.ErrorContains(t, err, "fused", "cut at %d", size)
		}
		_, err := parse(good[:size])
		require.ErrorContains(t, err, "not JSON", "cut at %d", size)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(good)
	f.Add(reordered)
	f.Fuzz(func(t *testing.T, line string) {
		e, err := parse(line)
		if err != nil {
			return
		}
		var keys map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(line), &keys))
		require.Equal(t, string(keys["payload"]), string(e.Payload))
		for key, got := range map[string][]byte{"id": e.ID, "kind": e.Kind, "causation_id": e.Cause, "correlation_id": e.Correlation} {
			var want string
			if keys[key] != nil {
				require.NoError(t, json.Unmarshal(keys[key], &want))
			}
			require.Equal(t, want, string(got))
		}
		if e.IsOps() {
			var list []json.RawMessage
			require.NoError(t, json.Unmarshal(e.Payload, &list))
			require.Len(t, e.Ops, len(list))
		}
		for _, op := range e.Ops {
			again, err := ParseOps([]byte("[" + string(op.JSON()) + "]"))
			require.NoError(t, err)
			require.Equal(t, []Op{op}, again)
		}
	})
}

// The quick way through the usual envelope accepts nothing that the general one refuses, and reads it alike.
func FuzzUsualEnvelope(f *testing.F) {
	const usual = `{"id":"e","schema_version":1,"ts_ms":12,"actor":{"kind":"a","id":"b"},"kind":"state.ops_applied",` +
		`"payload":[{"MarkStale":{"id":"n","reason":"r"}}],"causation_id":null,"correlation_id":"c"}` + "\n"
	require.True(f, new(Parser).parseUsual([]byte(usual), new(Event)))
	f.Add([]byte(usual))
	agree := func(t require.TestingT, line []byte) {
		var quick, general Event
		if new(Parser).parseUsual(line, &quick) {
			require.NoError(t, new(Parser).parseAny(line, &general), "%s", line)
			require.Equal(t, general, quick, "%s", line)
		}
	}
	for i := range usual {
		for _, text := range []string{"", " ", "0", `"`, "}", ",", "\\", "\x00"} {
			agree(f, []byte(usual[:i]+text+usual[i:]))
			agree(f, []byte(usual[:i]+text+usual[i+1:]))
		}
	}
	f.Fuzz(func(t *testing.T, line []byte) { agree(t, line) })
}

func FuzzBlocks(f *testing.F) {
	f.Add([]byte("one\r\n\ntwo\nno newline"), uint8(4))
	f.Add([]byte("fits\n"), uint8(5))
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		blocks, joined := Blocks{R: iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(text)))}, ""
		for {
			block, err := blocks.Next(make([]byte, size))
			if err != nil {
				require.ErrorIs(t, err, io.EOF)
				break
			}
			joined += string(block)
			require.True(t, block[len(block)-1] == '\n' || len(joined) == len(text))
		}
		require.Equal(t, string(text), joined)

		require.NoError(t, Lines(bytes.NewReader(text), func(line []byte) error {
			require.Equal(t, strings.SplitAfterN(joined, "\n", 2)[0], string(line))
			joined = joined[len(line):]
			return nil
		}))
		require.Empty(t, joined)
	})
}

func TestLineLimitHoldsInAnyBuffer(t *testing.T) {
	long, buf := make([]byte, MaxLine+1), make([]byte, MaxLine+100)
	for size, want := range map[int]error{MaxLine: io.EOF, MaxLine + 1: ErrLongLine} {
		blocks := Blocks{R: io.MultiReader(strings.NewReader("short\n"), bytes.NewReader(long[:size]), strings.NewReader("\nmore\n"))}
		var err error
		for err == nil {
			_, err = blocks.Next(buf)
		}
		assert.ErrorIs(t, err, want)
		_, err = blocks.Next(buf)
		assert.ErrorIs(t, err, want, "nothing is read after the end")
	}
}

func TestAStreamCutShortIsNoEnd(t *testing.T) {
	cut := io.MultiReader(strings.NewReader("one\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	assert.ErrorIs(t, Lines(cut, func([]byte) error { return nil }), io.ErrUnexpectedEOF)
}
