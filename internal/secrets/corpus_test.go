package secrets

import (
	"encoding/base64"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each line of the lists in testdata is a template, so that no secret stands in the source.
//
//	«…»     the secret, which redaction must remove
//	‹a32›   so many random characters: a letters and digits, l the same in lower case, h hex, b base64, u base64url,
//	        U base32, d digits, p a generated password with symbols
//	‹uuid›  ‹ulid›  ‹human› (a password that a person made up)  ‹cursor› (a position, in base64)
//	⏎ ␛     a line end and the escape character
//
// A line that starts with "json " is scanned as a record's JSON, and any other as text.

var blank = regexp.MustCompile(`‹([a-zA-Z]+)(\d*)›`)

func fillIn(template string, r *rand.Rand) string {
	random := noise(r.Uint64())
	pick := func(words string) string { return strings.Fields(words)[r.IntN(len(strings.Fields(words)))] }
	alphabets := map[string]string{
		"a": alphanumeric, "l": alphanumeric[:36], "h": hexDigits, "b": alphanumeric + "+/", "u": alphanumeric + "-_",
		"U": "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "d": digits, "p": alphanumeric + "!@#$%^&*()-_=+?",
	}
	return blank.ReplaceAllStringFunc(strings.NewReplacer("⏎", "\n", "␛", "\x1b").Replace(template), func(found string) string {
		m := blank.FindStringSubmatch(found)
		switch m[1] {
		case "uuid":
			return strings.Join([]string{random(hexDigits, 8), random(hexDigits, 4), "4" + random(hexDigits, 3), "a" + random(hexDigits, 3), random(hexDigits, 12)}, "-")
		case "ulid":
			return "01" + random(crockford, 24)
		case "human":
			return pick("Winter Tr0ub4dor Blue_Falcon maple Kitten correctHorse Acme") + random(digits, 2+r.IntN(3)) + pick("! # $x @home !! *")
		case "cursor":
			return base64.StdEncoding.EncodeToString([]byte(`{"offset":` + random(digits, 5) + `,"id":"` + random(hexDigits, 12) + `"}`))
		}
		n, _ := strconv.Atoi(m[2])
		return random(alphabets[m[1]], n)
	})
}

// redactSample returns a sample as the guard would store it.
func redactSample(t *testing.T, sample string) (before, after string) {
	sample = strings.NewReplacer("«", "", "»", "").Replace(sample)
	guard := &Guard{Redact: true}
	scan := func(data []byte) ([]byte, error) { return guard.File("", data) }
	if value, ok := strings.CutPrefix(sample, "json "); ok {
		sample, scan = value, guard.JSON
	}
	safe, err := scan([]byte(sample))
	require.NoError(t, err)
	return sample, string(safe)
}

// shareWrong fills in each template many times, and returns the share of the samples that are judged wrongly.
func shareWrong(t *testing.T, path string, isWrong func(sample string) bool) float64 {
	const fillings = 20
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	r := rand.New(rand.NewPCG(1, 2))
	templates, wrong := 0, 0
	for template := range strings.SplitSeq(string(data), "\n") {
		if template == "" || strings.HasPrefix(template, "## ") {
			continue
		}
		templates++
		failures, example := 0, ""
		for range fillings {
			sample := fillIn(template, r)
			if isWrong(sample) {
				failures, example = failures+1, sample
			}
		}
		if failures > 0 {
			_, stored := redactSample(t, example)
			t.Logf("%2d of %d: %q", failures, fillings, stored)
		}
		wrong += failures
	}
	share := float64(wrong) / float64(templates*fillings)
	t.Logf("%s: %d templates, %.1f%% of the samples wrong", path, templates, 100*share)
	return share
}

var markedSecret = regexp.MustCompile(`(?s)«(.*?)»`)

// shareMissed counts a leak as caught only if no six characters in a row of its secret are left.
func shareMissed(t *testing.T, path string) float64 {
	return shareWrong(t, path, func(sample string) bool {
		before, after := redactSample(t, sample)
		secrets := markedSecret.FindAllStringSubmatch(sample, -1)
		require.NotEmpty(t, secrets, sample)
		for _, m := range secrets {
			for i := 0; i+6 <= len(m[1]); i++ {
				if strings.Contains(after, m[1][i:i+6]) {
					return true
				}
			}
		}
		return before == after
	})
}

func TestLeaksAreCaught(t *testing.T) {
	assert.LessOrEqual(t, shareMissed(t, "testdata/leaks.txt"), 0.05)
	assert.LessOrEqual(t, shareMissed(t, "testdata/untuned-leaks.txt"), 0.1)
}

func TestHarmlessTextsPass(t *testing.T) {
	for _, path := range []string{"testdata/harmless.txt", "testdata/untuned-harmless.txt"} {
		refused := shareWrong(t, path, func(sample string) bool {
			before, after := redactSample(t, sample)
			return before != after
		})
		assert.LessOrEqual(t, refused, 0.05, path)
	}
}
