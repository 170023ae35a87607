package memory

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// A new version starts as a copy of the old, so what is read must survive being written.
func FuzzDecode(f *testing.F) {
	f.Add(`{"title":"t","context":"c","ts":"2026-03-12T17:14Z","day":1}`)
	f.Add(`{"id":"x","text":"k","entity":{"id":"k","aliases":["a"]},"caption":true,"extra":{"n":1.0},"tags":3}`)
	f.Add(`{"text":"n","relation":{"from":"a","to":"b","ended":true,"until_ms":5},"retraction":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		data := bytes.TrimSpace([]byte(text))
		if rawjson.Validate(data, 50) != nil || !rawjson.IsObject(data) {
			return
		}
		l := decode(data)
		require.Equal(t, l.statement(), decode(l.encode()).statement())
	})
}
