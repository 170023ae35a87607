package secrets

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"

	"github.com/foldlog/foldlog/eventlog"
)

const (
	hexDigits    = "0123456789abcdef"
	alphanumeric = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	crockford    = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
)

// noise makes the random part of a secret, so that none stands in the source.
func noise(seed uint64) func(alphabet string, n int) string {
	r := rand.New(rand.NewPCG(seed, 1))
	return func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(b)
	}
}

type sample struct{ name, before, secret, after string }

func samples() []sample {
	random := noise(1)
	text := func(n int) string { return random(alphanumeric, n) }
	digits := func(n int) string { return random(hexDigits[:10], n) }
	fence := func(word string) string { return "-----" + word + " OPENSSH PRIVATE" + " KEY-----" }
	return []sample{
		{name: "anthropic", secret: "sk-" + "ant-api03-" + text(93) + "AA"},
		{name: "anthropic, cut short", secret: "sk-" + "ant-api03-" + text(30)},
		{name: "openai", secret: "sk-" + "proj-" + text(74) + "T3Blbk" + "FJ" + text(74)},
		{name: "openrouter", secret: "sk-" + "or-v1-" + random(hexDigits, 64)},
		{name: "deepseek", secret: "sk-" + random(hexDigits, 32)},
		{name: "groq", secret: "gsk" + "_" + text(52)},
		{name: "xai", secret: "xai" + "-" + text(80)},
		{name: "hugging face", secret: "hf" + "_" + random(alphanumeric[10:], 34)},
		{name: "google", secret: "AI" + "za" + text(35)},
		{name: "aws", secret: "AK" + "IA" + random("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)},
		{name: "aws secret", before: "AWS_SECRET_ACCESS_KEY=", secret: text(20) + "/" + text(18) + "7"},
		{name: "github", secret: "gh" + "p_" + text(36)},
		{name: "github, fine-grained", secret: "github" + "_pat_" + text(22) + "_" + text(59)},
		{name: "gitlab", secret: "gl" + "pat-" + text(20)},
		{name: "slack", secret: "xo" + "xb-" + digits(12) + "-" + digits(12) + "-" + text(24)},
		{name: "stripe", secret: "sk" + "_live_" + text(24)},
		{name: "npm", secret: "npm" + "_" + text(36)},
		{name: "sendgrid", secret: "SG" + "." + text(22) + "." + text(43)},
		{name: "jwt", secret: "ey" + "J" + text(33) + ".ey" + "J" + text(60) + "." + text(43)},
		{name: "private key", secret: fence("BEGIN") + "\n" + text(70) + "\n" + text(70) + "\n" + fence("END")},
		{name: "private key, cut short", secret: fence("BEGIN") + "\n" + text(40)},
		{name: "bearer", before: "Authorization: Bearer ", secret: text(39) + "7"},
		{name: "password in a URL", before: "postgres://app:", secret: text(6) + "@" + text(4), after: "@db.example/app"},
		{name: "assignment", before: "api_key = ", secret: text(31) + "7"},
		{name: "long assignment", before: "client_secret=", secret: text(600) + "7"},
	}
}

func quote(s string) string {
	b, _ := json.Marshal(s)
	return string(b)
}

func TestSecretsAreRefusedOrRedacted(t *testing.T) {
	for _, s := range samples() {
		whole, end := s.before+s.secret+s.after, s.secret[len(s.secret)-8:]
		for where, value := range map[string]string{
			"value":    `{"metadata":{"list":[1,` + quote(whole) + `]}}`,
			"key":      `{"metadata":{` + quote(whole) + `:true}}`,
			"prose":    `{"metadata":` + quote("I tried "+whole+", and it failed.") + `}`,
			"sentence": `{"metadata":` + quote("It was "+whole+". Then it failed.") + `}`,
			"brackets": `{"metadata":` + quote("the header ("+whole+") was sent") + `}`,
		} {
			t.Run(s.name+"/"+where, func(t *testing.T) {
				_, err := new(Guard).JSON([]byte(value))
				require.ErrorIs(t, err, eventlog.ErrSecret)
				assert.ErrorContains(t, err, "the field metadata")
				assert.NotContains(t, err.Error(), end)

				safe, err := (&Guard{Redact: true}).JSON([]byte(value))
				require.NoError(t, err)
				assert.Contains(t, string(safe), "[REDACTED ")
				assert.NotContains(t, string(safe), end)
				assert.True(t, json.Valid(safe))
				_, err = new(Guard).JSON(safe)
				assert.NoError(t, err, "redacted text must pass")
			})
		}
	}
}

func TestAValueIsJudgedByItsName(t *testing.T) {
	value := quote(noise(2)(alphanumeric, 31) + "7")
	for text, secret := range map[string]bool{
		`{"api_key":` + value + `}`:    true,
		`{"api_keys":[` + value + `]}`: true,
		`{"checksum":` + value + `}`:   false,
	} {
		_, err := new(Guard).JSON([]byte(text))
		assert.Equal(t, secret, err != nil, text)
	}
}

func TestFilesNamesAndTheAllowList(t *testing.T) {
	token, other := "gh"+"p_"+noise(3)(alphanumeric, 36), "gh"+"p_"+noise(4)(alphanumeric, 36)
	file := []byte("one\nuse " + token + " here\n")
	_, err := new(Guard).File("notes.txt", file)
	assert.ErrorContains(t, err, "notes.txt line 2 holds what looks like a secret (github-pat)")

	redacting := &Guard{Redact: true}
	safe, err := redacting.File("notes.txt", file)
	require.NoError(t, err)
	assert.Equal(t, "one\nuse [REDACTED github-pat] here\n", string(safe))
	assert.ErrorIs(t, redacting.Name("the id", token), eventlog.ErrSecret)

	fingerprint := Scan(token)[0].Fingerprint
	for list, passes := range map[string][2]bool{
		"":                 {false, false},
		"# " + fingerprint: {false, false},
		"\ufeff" + fingerprint + " # a dummy\r\n": {true, false},
		"# samples\rgithub-pat\r":                 {true, true},
		"\ngithub-pat\n":                          {true, true},
	} {
		g := Guard{Allowed: func() ([]byte, error) { return []byte(list), nil }}
		assert.Equal(t, passes, [2]bool{g.Name("id", token) == nil, g.Name("id", other) == nil}, "%q", list)
	}
	unreadable := Guard{Allowed: func() ([]byte, error) { return nil, assert.AnError }}
	assert.ErrorIs(t, unreadable.Name("id", token), assert.AnError)
}

func TestTheAllowListCanNameAField(t *testing.T) {
	value := noise(8)(alphanumeric, 32)
	_, err := new(Guard).JSON([]byte(`{"feed":{"shard_secret":"` + value + `"}}`))
	require.ErrorIs(t, err, eventlog.ErrSecret)
	assert.NotContains(t, err.Error(), AllowPath)
	remedies := eventlog.Remedies(err)
	require.Len(t, remedies, 1)
	assert.Contains(t, remedies[0].Purpose, "field:shard_secret")
	assert.Equal(t, []string{"foldlog", "commit", "--include", AllowPath}, remedies[0].Command)

	g := Guard{Allowed: func() ([]byte, error) { return []byte("field:\nfield: feed.token # a cursor\r\nfield:SEED_KEY\n"), nil }}
	for text, passes := range map[string]bool{
		`{"state":{"feed":{"token":"%s"}}}`:       true,
		`{"feed":[{"token":["%s"]}]}`:             true,
		`{"output":"ran with SEED_KEY=%s"}`:       true,
		`{"output":"SEED_KEY=%s API_KEY=%[1]s"}`:  false,
		`{"feed":{"token":"%s"},"token":"%[1]s"}`: false,
		`{"newsfeed":{"token":"%s"}}`:             false,
		`{"feed":{"token":{"api_key":"%s"}}}`:     false,
	} {
		_, err := g.JSON(fmt.Appendf(nil, text, value))
		assert.Equal(t, passes, err == nil, text)
	}
}

func FuzzRedaction(f *testing.F) {
	for _, s := range samples() {
		f.Add("\x1b[1m" + s.before + "%20" + s.secret + `\n` + s.after)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, found := range Scan(text) {
			require.True(t, end <= found.Start && found.Start < found.End && found.End <= len(text), "%+v", found)
			end = found.End
		}
		safe, err := (&Guard{Redact: true, Personal: true}).JSON([]byte(`{"password":` + quote(text) + `}`))
		require.NoError(t, err)
		require.True(t, json.Valid(safe))
	})
}

// The rules are cut out of their file as text, so a full parse must agree.
func TestEveryRuleCompilesAndIsIndexed(t *testing.T) {
	var config struct {
		Rules []struct {
			ID, Path string
			Keywords []string
		}
	}
	mustParse(gitleaks.DefaultConfig+"\n"+ownRules, &config)
	require.Greater(t, len(config.Rules), 200)
	set := rules()
	set.global().regexes()
	for _, r := range config.Rules {
		if r.Path != "" || r.ID == namedKind {
			continue
		}
		require.NotEmpty(t, r.Keywords, r.ID)
		for _, word := range r.Keywords {
			padded := strings.ToUpper(word) + "x"
			require.True(t, set.mayStart(padded[0], padded[1], padded[2]), "%s: %q", r.ID, word)
			reached := set.startingWith(word[0], word[1])
			i := slices.IndexFunc(reached, func(k keyword) bool { return k.text == word && k.rule != nil && k.rule.id == r.ID })
			require.GreaterOrEqual(t, i, 0, "%s: %q", r.ID, word)
			for _, list := range reached[i].rule.compiled().Allowlists {
				list.regexes()
			}
		}
	}
}

func TestOrdinaryTextPasses(t *testing.T) {
	for _, text := range []string{
		"set the api key in the environment, then rotate the token",
		"postgres://app:${PASSWORD}@db.example/app and https://user:password@example.com",
		"ssh://git@example.com:22/repo and http://localhost:8080/a@b",
		"Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
		"task-runner-with-a-very-long-name at commit " + noise(5)(hexDigits, 40),
	} {
		assert.Empty(t, Scan(text), text)
	}
}

func TestOurIDsPass(t *testing.T) {
	random := noise(6)
	kinds := strings.Fields("event fact goal task run observation failure hypothesis patch eval decision frame model_call tool_call")
	for n := range 50_000 {
		a, b := kinds[n%13]+"_01"+random(crockford, 24), kinds[n%len(kinds)]+"_01"+random(crockford, 24)
		if n < 100 { // about one id in 2,000 spells the word by chance
			a = a[:len(a)-9] + "KEY" + a[len(a)-6:]
		}
		if _, err := new(Guard).JSON(fmt.Appendf(nil, `{"id":%q,%q:%q,"text":"see %s, %s."}`, a, a, b, a, b)); err != nil {
			t.Fatal(a, b, err)
		}
	}
}

func TestRealAgentPasses(t *testing.T) {
	for _, stream := range []eventlog.Stream{eventlog.Events, eventlog.Facts} {
		data, err := os.ReadFile("../../../shared/data/real-agent/" + string(stream))
		if err != nil {
			t.Skip("no shared data")
		}
		for n, line := range strings.Split(strings.TrimSpace(string(data)), "\n") {
			_, err := new(Guard).JSON([]byte(line))
			assert.NoError(t, err, "%s line %d", stream, n+1)
		}
	}
}

// worstCases are texts that keep the rules busy from end to end.
func worstCases(size int) map[string]string {
	var all strings.Builder
	for _, k := range rules().keywords {
		all.WriteString(k.text + "=aaaaaaaaa1 ")
	}
	cases := map[string]string{"every keyword": all.String(), "assignments": "key=aaaaaaaaa1 ", "URLs": "a://@", "one word": "keysk", "escapes": "a\x1b[m%41"}
	for name, unit := range cases {
		cases[name] = strings.Repeat(unit, size/len(unit)+1)
	}
	return cases
}

func TestPaddingHidesNothing(t *testing.T) {
	token := "gh" + "p_" + noise(7)(alphanumeric, 36)
	for name, text := range worstCases(16 << 10) {
		found := Scan(text + " " + token)
		require.NotEmpty(t, found, name)
		assert.Equal(t, len(text)+1+len(token), found[len(found)-1].End, name)
	}
}

func BenchmarkWorstCase(b *testing.B) {
	for name, text := range worstCases(1 << 20) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Scan(text)
			}
		})
	}
}
