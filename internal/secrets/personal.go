package secrets

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"sync"
)

// The kinds of personal number.
const (
	cardKind = "payment-card-number"
	ssnKind  = "us-social-security-number"
)

var personal = sync.OnceValue(func() (p struct{ card, issuer, ssn, namedSSN *regexp.Regexp }) {
	p.card = regexp.MustCompile(`^(?:\d{14,19}|\d{4}[ .-]\d{6}[ .-]\d{4,5}|\d{4}(?:[ .-]\d{4}){3})`)
	// Visa, Mastercard, Discover, JCB and UnionPay; American Express; Diners Club.
	p.issuer = regexp.MustCompile(`^(?:(?:4\d{3}|5[1-5]\d\d|2(?:2[2-9]|[3-6]\d|7[0-2])\d|6011|6[245]\d\d|35\d\d)\d{12}|4\d{18}|3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11})$`)
	p.ssn = regexp.MustCompile(`^(\d{3})([ -]?)(\d\d)([ -]?)(\d{4})`)
	p.namedSSN = regexp.MustCompile(`(?i)(?:\bssn|social[ _-]security)\D{0,24}$`)
	return p
})

// scanPersonal finds payment card and US social security numbers. A number
// counts only if it stands alone and could have been issued, so that times,
// ids and hashes do not.
func scanPersonal(text string) (found []Finding) {
	isNumeric := func(c byte) bool { return isDigit(c) || c == ' ' || c == '-' || c == '.' }
	for i := 0; i < len(text); i++ {
		if !isDigit(text[i]) || i > 0 && joined(text, i-1, -1) || span(text[i:min(len(text), i+9)], isNumeric) < 9 {
			continue
		}
		kind, size := cardKind, cardAt(text[i:])
		if size == 0 {
			kind, size = ssnKind, ssnAt(text[max(0, i-48):i], text[i:])
		}
		end := i + size
		if size > 0 && (end == len(text) || !joined(text, end, 1)) {
			found = append(found, personalFinding(kind, text, i, end))
			i = end
		}
	}
	return found
}

// personalFinding has a short fingerprint, because a value this small could be worked out from a full hash.
func personalFinding(kind, text string, start, end int) Finding {
	sum := sha256.Sum256([]byte(text[start:end]))
	return Finding{Kind: kind, Fingerprint: "n" + hex.EncodeToString(sum[:2]), Start: start, End: end}
}

// joined reports whether the character beside a number makes it part of something longer.
func joined(text string, i, away int) bool {
	c, next := text[i], i+away
	beyond := next >= 0 && next < len(text)
	return isAlphanumeric(c) || c == '_' || beyond && (c == '-' && isAlphanumeric(text[next]) || (c == '.' || c == '/') && isDigit(text[next]))
}

func cardAt(text string) int {
	written := personal().card.FindString(text)
	digits := strings.NewReplacer(" ", "", "-", "", ".", "").Replace(written)
	if !personal().issuer.MatchString(digits) {
		return 0
	}
	sum := 0 // Luhn's check
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i]-'0') << (i % 2)
		sum += d/10 + d%10
	}
	if sum%10 != 0 {
		return 0
	}
	return len(written)
}

// ssnAt takes 123-45-6789 anywhere, and the same digits without hyphens only after their name.
func ssnAt(before, text string) int {
	m := personal().ssn.FindStringSubmatch(text)
	if m == nil || m[1] == "000" || m[1] == "666" || m[3] == "00" || m[5] == "0000" {
		return 0
	}
	if m[2] == "-" && m[4] == "-" && m[1][0] != '9' || personal().namedSSN.MatchString(before) {
		return len(m[0])
	}
	return 0
}
