package words

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplit(t *testing.T) {
	var s Splitter
	for text, want := range map[string]string{
		"The retries ran":        "(the) retri run",
		"rate-limit kb.py a_b":   "rate limit kb py (a) b",
		"Ann’s café isn't IT":    "ann cafe (isnt) it",
		"getURLs toHTTPHeader":   "geturl [get] [url] tohttphead ([to]) [http] [header]",
		"C++ and C#, x+y":        "cpp (and) c♯ x y",
		"用Go写数据":                 "用 go [写] 写数 [数] 数据 [据]",
		"S3Bucket OAuth2Client":  "s3bucket [s3] [bucket] oauth2client [oauth] [oauth2] [auth] [auth2] [client]",
		"C++17, .NET, a.net 3rd": "cpp 17 dotnet (a) net 3rd",
		"sha256 a3f9c2e":         "sha256 [sha] [256] a3f9c2e",
		"Ｃ＃ ｶﾞｽ":                 "c♯ [ガ] ガス [ス]",
		"l'avion базы":           "(l) avion баз",
		"ＡＢＣ ﬁle":                "abc file",
	} {
		var got []string
		for w := range s.Split(text) {
			term := w.Term
			if w.Part {
				term = "[" + term + "]"
			}
			if w.Stop {
				term = "(" + term + ")"
			}
			got = append(got, term)
		}
		assert.Equal(t, want, strings.Join(got, " "))
	}
}

// A term must be one token to FTS5, and safe between its quotes.
func FuzzSplit(f *testing.F) {
	f.Add("½ ㈱ \xff \"a\" ﷺ ｶﾞ ภาษาไทย x's")
	f.Fuzz(func(t *testing.T, text string) {
		var s Splitter
		for w := range s.Split(text) {
			require.Regexp(t, `^(?:[a-z0-9]|[^\x00-\x7f])+$`, w.Term)
			require.True(t, 0 <= w.Start && w.Start < w.End && w.End <= len(text))
		}
	})
}
