package secrets

import (
	"net/netip"
	"regexp"
	"strings"
	"sync"
)

// The kinds whose matches need a second look.
const (
	urlKind       = "password-in-url"
	commandKind   = "password-in-command"
	afterUserKind = "password-after-user"
	bearerKind    = "bearer-token"
	cookieKind    = "session-cookie"
	curlKind      = "curl-auth-user"
)

// isHarmless reports a match of a rule that is no secret after all. before is
// the part of the match that precedes it, and after is the text that follows.
func (r *rule) isHarmless(before, secret, after string) bool {
	switch r.id {
	case urlKind:
		return isHarmlessInURL(before, secret, strings.TrimPrefix(strings.TrimPrefix(after, "@"), "tcp("))
	case commandKind:
		return shapes().placeholder.MatchString(secret) || shapes().stock.MatchString(secret) || !strings.ContainsFunc(secret, isNotNumeric) || len(secret) < 6
	case afterUserKind:
		return !isLikePassword(secret)
	case bearerKind, cookieKind, "key-in-call", "curl-auth-header":
		return !isRandom(secret) || shapes().placeholder.MatchString(secret)
	case curlKind:
		user, password, _ := strings.Cut(strings.Trim(secret, `"'`), ":")
		line, _, _ := strings.Cut(after, "\n")
		_, address, _ := strings.Cut(strings.ReplaceAll(before+line, " localhost", "://localhost"), "://")
		return shapes().placeholder.MatchString(password) || isStock(user, password) && isLocal(address)
	case "sourcegraph-access-token":
		return !strings.HasPrefix(secret, "sgp_") // its older form is that of a commit hash
	}
	// A vendor's name alone, as in "datadog: COMMIT" or "heroku_app: UUID", does not make a key of an identifier.
	return r.assigned && suspect(before, "") < secretName && (shapes().identifier.ReplaceAllString(secret, "") == "" || !isRandom(secret))
}

// isLikePassword tells a password from the other things that follow a user's name: a word, a path, an address, a hash or a slug.
func isLikePassword(text string) bool {
	isSlug := strings.Contains(text, "-") && text == strings.ToLower(text) && !strings.ContainsAny(text, symbols)
	if isSlug || strings.ContainsAny(text, `/\:.{`) || shapes().identifier.ReplaceAllString(text, "") == "" {
		return false
	}
	return value{text: text, quoted: true, inProse: !isMadeUp(text)}.isSecret(passwordName)
}

func isNotNumeric(r rune) bool { return r != ':' && (r < '0' || r > '9') }

var urlPlaceholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:pass(?:word|wd)?|pwd|token|\[?[a-z_-]*password\]?|\$\{.*|\$\w+/.*|\{.*\}.*)$`)
})

func isHarmlessInURL(before, password, address string) bool {
	user := strings.TrimSuffix(before[strings.LastIndexByte(before, '/')+1:], ":")
	isImageTag := strings.HasPrefix(address, "sha256:")
	return isImageTag || urlPlaceholder().MatchString(password) || shapes().placeholder.MatchString(password) ||
		isStock(user, password) && isLocal(address)
}

// isStock reports a password that images and tutorials come with.
func isStock(user, password string) bool {
	return password == user || shapes().stock.MatchString(password)
}

// isLocal reports whether an address starts with a loopback host, or with a bare name such as a container has.
func isLocal(address string) bool {
	host := address[:span(address, isNameByte)]
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	host = strings.TrimSuffix(host, ".")
	return strings.HasPrefix(address, "[::1]") || host != "" && !strings.Contains(host, ".") ||
		strings.HasSuffix(host, ".localhost") || host == "host.docker.internal"
}
