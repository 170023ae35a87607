package delta_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/internal/rawjson"
)

func roundTrip(t *testing.T, from, to []byte) (edits []byte) {
	t.Helper()
	from, to = delta.Canonical(from), delta.Canonical(to)
	edits = delta.Diff(from, to)
	got, err := delta.Apply(from, edits)
	require.NoError(t, err)
	require.Equal(t, string(to), string(got), "from %s by %s", from, edits)
	return edits
}

func random(r *rand.Rand, depth int) any {
	switch n := r.IntN(7); {
	case n == 0 && depth > 0 || depth == 4:
		object := map[string]any{}
		for range r.IntN(8) {
			object[[]string{"a", "b", "0", "", "é.*", "\"", "k"}[r.IntN(7)]] = random(r, depth-1)
		}
		return object
	case n < 3 && depth > 0:
		list := make([]any, r.IntN(20))
		for i := range list {
			list[i] = random(r, depth-1-r.IntN(2))
		}
		return list
	case n == 3:
		return strings.Repeat([]string{"é", "è", "日", "😀", "x\n"}[r.IntN(5)], r.IntN(90))
	}
	return []any{nil, true, 1, 2, json.Number("1.0"), json.Number("12345678901234567890")}[r.IntN(6)]
}

func mutate(r *rand.Rand, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range []string{"a", "b", "0", "", "é.*"} {
			if r.IntN(8) == 0 {
				delete(v, key)
			} else {
				v[key] = mutate(r, v[key])
			}
		}
	case []any:
		list := []any{}
		for _, item := range v {
			if n := r.IntN(10); n == 0 {
				list = append(list, random(r, 1), item)
			} else if n > 1 {
				list = append(list, mutate(r, item))
			}
		}
		return list
	case string:
		runes := []rune(v)
		at := r.IntN(len(runes) + 1)
		return string(runes[:at]) + []string{"", "è", "本"}[r.IntN(3)] + string(runes[min(len(runes), at+r.IntN(2)):])
	}
	if r.IntN(10) == 0 {
		return random(r, 2)
	}
	return value
}

func TestEditsRebuildAnyDocument(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for range 1000 {
		doc := random(r, 4)
		from, err := json.Marshal(doc)
		require.NoError(t, err)
		to, err := json.Marshal(mutate(r, doc))
		require.NoError(t, err)
		roundTrip(t, from, to)
	}
}

func TestEditsAreAboutTheChange(t *testing.T) {
	var items []string
	for i := range 5000 {
		items = append(items, fmt.Sprintf(`{"n":%d}`, i))
	}
	list, text := strings.Join(items, ","), strings.Repeat("words ", 9000)
	doc := func(list, text string) []byte { return []byte(`{"list":[` + list + `],"text":"` + text + `"}`) }
	for name, to := range map[string][]byte{
		"a queue moves on": doc(strings.Join(items[1:], ",")+`,{"n":-1}`, text),
		"both ends change": doc(`{"n":"first"},`+strings.Join(items[1:4999], ",")+`,7`, text),
		"a field changes":  doc(strings.Replace(list, `"n":2500`, `"n":2500,"done":true`, 1), text),
		"text grows":       doc(list, text+"more"),
	} {
		assert.Less(t, len(roundTrip(t, doc(list, text), to)), 200, name)
	}
}

func TestScatteredEditsOfALongText(t *testing.T) {
	r, letters := rand.New(rand.NewPCG(1, 2)), []rune("aéè日本😀😁\n")
	for range 300 {
		text := make([]rune, 4000)
		for i := range text {
			text[i] = letters[r.IntN(len(letters))]
		}
		from, _ := json.Marshal(string(text))
		for _, at := range []int{3990, 2000 + r.IntN(1000), r.IntN(10)} {
			text = slices.Replace(text, at, at+r.IntN(5), letters[r.IntN(len(letters)):]...)
		}
		to, _ := json.Marshal(string(text))
		assert.Less(t, len(roundTrip(t, from, to)), 400)
	}
}

func TestOverlay(t *testing.T) {
	doc, paths := []byte(`{"a":{"b":1,"c":2},"list":[{"tmp":1,"k":2}],"gone":1}`), []string{"a.b", "list.*.tmp", "gone", "no.such", "a.c.d"}
	assert.JSONEq(t, `{"a":{"c":2},"list":[{"k":2}]}`, string(delta.Overlay(doc, nil, paths)))
	assert.JSONEq(t, `{"a":{"b":9,"c":2},"list":[{"k":2}]}`, string(delta.Overlay(doc, []byte(`{"a":{"b":9,"c":9}}`), paths)))

	doc, paths = []byte(`{"all":[1,2],"one":[1,2]}`), []string{"all.*", "one.0", "one.7"}
	assert.JSONEq(t, `{"all":[],"one":[null,2]}`, string(delta.Overlay(doc, nil, paths)))
	assert.JSONEq(t, `{"all":[8],"one":[9,2]}`, string(delta.Overlay(doc, []byte(`{"all":[8],"one":[9]}`), paths)))
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte(`{"a":[1,2,3]}`), []byte(`[{"path":["a"],"at":1,"cut":9,"insert":[]}]`))
	f.Add([]byte(`"text"`), []byte(`[{"path":["a","b"],"set":null},{"path":[],"remove":true}]`))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		a, errA := rawjson.Strict(a, 90)
		b, errB := rawjson.Strict(b, 90)
		if errA != nil || errB != nil {
			return
		}
		roundTrip(t, a, b)
		if got, err := delta.Apply(a, b); err == nil {
			assert.True(t, json.Valid(got), "%s", got)
		}
	})
}
