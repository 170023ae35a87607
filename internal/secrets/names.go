package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A secret without a known shape is told by its name: DB_PASSWORD=…, "apiKey": "…", --token ….

// namedKind is the kind of such a finding.
const namedKind = "generic-api-key"

// nameKeywords are the parts of a text at which a name is looked for.
var nameKeywords = []string{"key", "token", "secret", "pass", "pw", "psk", "auth", "cred", "sig", "_pat", "api", "access", "bearer", "salt", "appid", "community"}

// suspicion is how strongly a name suggests that its value is a secret.
type suspicion int

const (
	innocent     suspicion = iota
	vagueName              // key, auth: a hash or a UUID there identifies something
	bareToken              // token: a UUID there is a lock's or a request's
	secretName             // api_key: anything random is a secret
	passwordName           // so is what a person would make up
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// Before key, these words make it a credential.
	credentialKinds = setOf(`api access secret private priv auth signing sign encryption encrypt enc crypto master license licence account
		app application client consumer service subscription admin write deploy session shared preshared hmac jwt aes webhook functions
		integration ingest server security storage developer root unseal recovery`)
	// Before key or token, these words make it a handle or a place in a list.
	handleKinds = setOf(`page paging pagination next prev previous continuation cursor sync resume delta marker scroll start starting end last evaluated
		idempotency idempotent dedup dedupe deduplication request correlation trace lock lease fencing cancel cancellation change version
		cache partition sort range hash row primary foreign unique natural object s3 blob file routing group lookup index map message
		i18n translation issue project site host public pub publishable gpg pgp socket limit csrf xsrf authenticity bos eos pad max min`)
	// After any secret word, these make the name one of something about the secret.
	attributes = setOf(`id ids name names path file dir url uri endpoint host address hash hashed digest sha md checksum fingerprint thumbprint type
		kind length len size count limit usage version arn ref env var prefix suffix field header label format algorithm alg policy pattern
		regex at time date expiry expires expiration ttl timeout method mode provider binding code commit rate stdin error hint user username`)
)

// suspect judges a name. The word before it counts if the name is one word, as in "API key".
func suspect(name, before string) suspicion {
	words := slices.Collect(pieces(name))
	words = slices.DeleteFunc(words, func(word string) bool { return isDigit(word[0]) })
	if len(words) == 1 && before != "" {
		words = []string{before, words[0]}
	}
	for i, word := range slices.Backward(words) {
		word = strings.ToLower(word)
		if attributes[word] {
			return innocent
		}
		qualifier := ""
		if i > 0 {
			qualifier = strings.ToLower(words[i-1])
		}
		level, isSecretWord := suspectWord(strings.TrimSuffix(word, "s"), qualifier, name)
		if !isSecretWord {
			continue
		}
		// A word that follows, as in token_budget or password_input, may change the meaning.
		if i < len(words)-1 && name != strings.ToUpper(name) && (level == bareToken || level == passwordName) {
			level--
		}
		return level
	}
	if last := strings.ToLower(name[strings.LastIndexAny(name, "_-.")+1:]); last == "api" || last == "access" {
		return vagueName
	}
	return innocent
}

// suspectWord judges one word of a name, in lower case and without a final s.
func suspectWord(word, qualifier, name string) (level suspicion, isSecretWord bool) {
	isCompound := strings.ContainsAny(name, "_-.") || name[1:] != strings.ToLower(name[1:]) && name != strings.ToUpper(name)
	isVariable := isCompound && name == strings.ToUpper(name)
	for _, noun := range [...]string{"password", "passwd", "passphrase", "secret", "token", "key"} {
		if joined, ok := strings.CutSuffix(word, noun); ok && joined != "" { // PGPASSWORD, apikey
			if noun == "key" && !credentialKinds[joined] {
				return innocent, false
			}
			word, qualifier, isCompound, isVariable = noun, joined, true, name == strings.ToUpper(name)
		}
	}
	switch word {
	case "password", "passwort", "passwd", "passphrase", "passcode", "requirepas", "storepas", "keypas", "sshpas", "masterauth", "rootpw", "bindpw", "psk":
		return passwordName, true
	case "pas", "pwd", "pw":
		if isCompound || word != "pas" {
			return passwordName, true
		}
		return bareToken, true // "PASS: TestLogin2" is a verdict
	case "secret", "credential", "cred", "bearer":
		return secretName, true
	case "pat":
		return secretName, isCompound
	case "appid", "community": // a key in some services, and SNMP's password
		return bareToken, true
	case "auth", "authorization", "salt", "signing":
		if isVariable && strings.HasSuffix(name, strings.ToUpper(word)) {
			return secretName, true
		}
		return vagueName, word != "signing"
	case "token", "key":
		switch {
		case handleKinds[qualifier]:
			return innocent, true
		case credentialKinds[qualifier] && qualifier != "client", isVariable:
			return secretName, true
		case word == "token":
			return bareToken, true
		}
		return vagueName, true
	}
	return innocent, false
}

// The groups of link. Each is a way of tying a value to a name that also has innocent uses.
const (
	linkByProse  = 1 + iota // a space, a verb or a line end, so the value may be just the next word
	linkByCode              // a call or a default, so only a literal counts
	linkByMarkup            // the end of a tag, so the value must end in a tag too
)

// link matches what stands between a name and its value.
var link = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^["'\x60*\]]{0,3}(?:` +
		`,?\s*["']?(?i:value)["']? ?[:=]` + // name: DB_PASSWORD, value: …
		`|:? ?[&\w]{3,8} =| \d:` + // a type, or a number in a list
		`| --(?:body|value)[ =]|: [|>]-?\r?\n| +[|│] ` +
		`|(:\r?\n| (?:is now|is|was|to|for \S+ is):? )` +
		`|(["'],|\(|\)? (?:\|\||\?\?|or) )` +
		`|(>|</\w+>\s*<\w+>)` +
		`|[ \t]*(?::=|=>|\?=|\|\|=|[:=])\**` +
		`|[ \t])[ \t]*`)
})

// findNamed returns the secret, if any, whose name has the keyword at text[i]. It also returns where that name ends.
func findNamed(text string, i int) (found []Finding, nameEnd int) {
	start, end := i, i+span(text[i:], isNameByte)
	for start > 0 && i-start < nameReach && isNameByte(text[start-1]) {
		start--
	}
	if end-i > nameReach || !mayHoldValue(text[end:min(len(text), end+nameReach)]) {
		return nil, end
	}
	name := text[start:end]
	level := suspectInText(name, text[max(0, start-nameReach):start])
	if level == innocent {
		return nil, end
	}
	v, ok := valueAfter(text, end, name[0] == '-', level)
	isSecret := ok && v.isSecret(level)
	// In DB_PASSWORD=sunshine, the word can be nothing but the password.
	if ok && level == passwordName && v.start == end+1 && text[end] == '=' && strings.HasSuffix(name, "_PASSWORD") {
		isSecret = isSecret || v.isPlainWord()
	}
	if !isSecret && (level >= bareToken || strings.EqualFold(name, "auth")) {
		isExpression := ok && !v.inProse && v.text != "" && !strings.ContainsAny(v.text[:1], "[({-")
		if isExpression { // only a literal within it counts, as in String::from("…")
			stop := v.start + span(text[v.start:min(len(text), v.start+valueReach)], func(c byte) bool { return c != ',' && c != ';' && c != '\n' })
			v, isSecret = secretNearby(text[:stop], end, level)
			isSecret = isSecret && v.quoted && strings.Count(text[end:v.start], "=") <= 1
		} else {
			v, isSecret = secretNearby(text, end, level)
		}
	}
	if !isSecret {
		return nil, end
	}
	f := newFinding(namedKind, text, v.start, v.start+len(v.text))
	f.name = strings.TrimLeft(name, "-")
	return []Finding{f}, end
}

// suspectInText judges a name together with the text that leads up to it.
func suspectInText(name, lead string) suspicion {
	inQuery := strings.HasSuffix(lead, "?") || strings.HasSuffix(lead, "&")
	if inQuery && (name == "key" || name == "sig" || strings.HasSuffix(name, "Signature")) {
		return secretName
	}
	level := suspect(name, lastWord(lead))
	switch {
	case level == innocent || strings.Contains(lead[strings.LastIndexByte(lead, ' ')+1:], "arn:"):
		return innocent
	case name == "signingkey": // git's name for the id of a public key
		return vagueName
	case level > vagueName && level < passwordName && !strings.ContainsAny(name, "_-") && mentionsHash().MatchString(lead):
		return vagueName // "the commit that hid the token: …"
	}
	return level
}

// valueAfter reads the value that is tied to the name that ends at text[end].
func valueAfter(text string, end int, isFlag bool, level suspicion) (v value, ok bool) {
	m := link().FindStringSubmatch(text[end:min(len(text), end+nameReach)])
	if m == nil {
		return v, false
	}
	v = readValue(text, end+len(m[0]))
	onlySpace := !isFlag && strings.Trim(m[0], " \t\"'`*]") == ""
	switch {
	case m[linkByCode] != "":
		return v, v.quoted
	case m[linkByMarkup] != "":
		v.quoted = true
		return v, strings.HasPrefix(strings.TrimLeft(text[v.start+len(v.text):], trailing), "</")
	case onlySpace && level == vagueName: // "key" and "auth" are common words
		return v, v.quoted
	case onlySpace || m[linkByProse] != "":
		v.inProse = !v.quoted
	}
	return v, true
}

// secretNearby looks at the next few words and literals after text[end] for one that can hardly be anything
// but a secret. It serves the sentences, commands and code that link does not know. It goes on to
// another line only after one that announces it, with a colon or an opening bracket.
func secretNearby(text string, end int, level suspicion) (v value, ok bool) {
	const mostWords = 9
	announced := false
	end += span(text[end:], isQuote) // the name's own closing quote
	for range mostWords {
		gap := strings.IndexAny(text[end:min(len(text), end+nameReach)], " \n\"'")
		if gap < 0 {
			break
		}
		end += gap
		blank := span(text[end:], func(c byte) bool { return c <= ' ' })
		if strings.Contains(text[end:end+blank], "\n") {
			if announced || !strings.ContainsAny(text[max(0, end-2):end], ":[{") {
				break
			}
			announced = true
		}
		v = readValue(text, end+blank)
		rest := text[v.start+len(v.text):]
		standsAlone := announced && strings.Contains(text[end:end+blank], "\n") && (rest == "" || rest[0] == '\n')
		if v.isUnmistakable() || standsAlone && level >= secretName && len(v.text) >= 16 && isRandom(v.text) && v.isSecret(level) {
			return v, true
		}
		// What follows an id or a field's name is about something else.
		if strings.HasSuffix(v.text, "id") || announced && strings.HasPrefix(strings.TrimLeft(rest, `"'`), ":") {
			break
		}
		end = max(end+1, v.start+len(v.text))
		if v.quoted {
			end = min(end+1, len(text))
		}
	}
	return v, false
}

var mentionsHash = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:commit|revert(?:ed)?|sha\d*|checksum|revision)\b[\w "]* $`)
})

// mayHoldValue is a quick way past most prose, which has only words after a keyword.
func mayHoldValue(rest string) bool {
	for i := range len(rest) {
		if c := rest[i]; isDigit(c) || c == '=' || c == ':' || c == '(' || i > 0 && isUpper(c) && isNameByte(rest[i-1]) {
			return true
		}
	}
	return false
}

// lastWord returns the word before the one space that ends a text.
func lastWord(text string) string {
	text, ok := strings.CutSuffix(text, " ")
	if !ok {
		return ""
	}
	return text[strings.LastIndexFunc(text, isSeparator)+1:]
}
