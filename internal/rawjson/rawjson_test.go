package rawjson

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decode(t *testing.T, text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), "%q", text)
	return value
}

func merged(base, patch any) any {
	b, ok := base.(map[string]any)
	p, ok2 := patch.(map[string]any)
	if !ok || !ok2 {
		return patch
	}
	for key, value := range p {
		b[key] = merged(b[key], value)
	}
	return b
}

func FuzzAgainstStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		` { "a" : {"b":[1, -0.5e+3, null]}, "" : true, "a":{"c":2} } `, `"eight by\u00e9tes \ud83d\ude00 \ud83d \n"`,
		"\"long enough é \xff\u2028\"", "\"a raw \t tab inside\"", `01`, `1.`, `-`, `[1,]`, `{"a"}`, `"\u12G4"`, `tru`, ``, `1 2`,
		`{"a":[1,{},"é\n\"",true],"b":{"a":null}}`, `{"a":1,"b":2,"a":3}`, `["\/"]`, "[\"\u0085\"]", `[1e999]`, `{"a":1]`, `[[[[]]]]`,
	} {
		f.Add([]byte(seed), []byte(`{"a":{"b":null}}`))
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		require.Equal(t, string([]rune(string(a))), decode(t, AppendString(nil, a)))
		const standardDepth = 10_000
		require.Equal(t, json.Valid(a), Validate(a, standardDepth) == nil)
		if isTidy(a, 3) {
			var slow cleaner
			require.NoError(t, Validate(a, 3))
			require.Equal(t, a, slow.value(nil, a))
			require.NoError(t, slow.ambiguous)
		}
		if Validate(a, 100) != nil {
			return
		}
		clean := Clean(a)
		require.True(t, utf8.Valid(clean))
		require.Equal(t, decode(t, a), decode(t, clean))
		require.Equal(t, clean, Clean(clean))
		require.True(t, Equal(bytes.TrimSpace(a), clean))
		if Validate(b, 100) == nil {
			require.Equal(t, merged(decode(t, a), decode(t, b)), decode(t, Merge(bytes.TrimSpace(a), bytes.TrimSpace(b))))
		}
	})
}

func TestStrictAndLossless(t *testing.T) {
	for text, want := range map[string]struct{ refused, loses string }{
		`{"a":[1e308,"\ufffd"],"\ufffd":1}`: {},
		`[{"a":1,"\u0061":2}]`:              {"duplicate JSON key", "duplicate JSON key"},
		`1e309`:                             {"beyond float64", "beyond float64"},
		strings.Repeat("9", 310):            {"beyond float64", "beyond float64"},
		`["\ud800"]`:                        {"", "lone surrogate"},
		"{\"a\":1,\"\xff\":1}":              {"", "invalid UTF-8"},
		`[[[]]]`:                            {"more than 2 levels", ""},
	} {
		_, err := Strict([]byte(text), 2)
		for _, check := range []struct {
			err  error
			want string
		}{{err, want.refused}, {Lossless([]byte(text)), want.loses}} {
			if check.want == "" {
				assert.NoError(t, check.err, text)
			} else {
				assert.ErrorContains(t, check.err, check.want, text)
			}
		}
	}
}

func TestEqual(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{`{"a":1.0,"b":"\u0041"}`, `{"b":"A","a":1}`}: true,
		{`0.10`, `1e-1`}:                         true,
		{`9007199254740993`, `9007199254740992`}: false,
		{`{"a":1}`, `{"a":1,"b":null}`}:          false,
		{`[1,2]`, `[2,1]`}:                       false,
		{`"1"`, `1`}:                             false,
	} {
		assert.Equal(t, want, Equal([]byte(pair[0]), []byte(pair[1])), pair)
	}
}

func TestWideObjects(t *testing.T) {
	var wide Object
	for n := range 100 {
		wide = wide.Int(strings.Repeat("k", n), int64(n))
	}
	patch := []byte(`{"":"first","` + strings.Repeat("k", 99) + `":"last","new":1}`)
	assert.Equal(t, merged(decode(t, wide), decode(t, patch)), decode(t, Merge(wide, patch)))
	assert.NoError(t, Lossless(Merge(wide, patch)))
}

func TestAStringMayHoldWhatJSONAllowsAtEveryPlace(t *testing.T) {
	for c := range 256 {
		for at := range 18 {
			text := []byte(`"aaaaaaaaaaaaaaaaaaaaaaaa"`)
			text[1+at] = byte(c)
			end, plain := String(text, 0)
			require.Equal(t, json.Valid(text), end == len(text), "%q", text)
			require.True(t, end != len(text) || plain == (c < 0x80), "%q", text)
		}
	}
}
