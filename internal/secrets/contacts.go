package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	emailKind = "email"
	phoneKind = "phone"
)

// ContactKinds lists the details that are allowed unless a policy refuses them.
var ContactKinds = []string{emailKind, phoneKind}

var contacts = sync.OnceValue(func() (p struct{ email, notEmail, number, phone, namedPhone, date *regexp.Regexp }) {
	p.email = regexp.MustCompile(`[\pL\pN][\pL\pN._%+'-]*@(?:[\pL\pN][\pL\pN-]*\.)+\pL{2,}`)
	p.notEmail = regexp.MustCompile(`(?i)^git@|\.(?:png|jpe?g|gif|svg|webp|service|socket|timer)$`)
	p.number = regexp.MustCompile(`(?:\+|\(\+?)?\d(?:[ .\-/\x{a0}]?\(?\d|\)[ .-]?\d){6,}`)
	p.phone = regexp.MustCompile(`^(?:\(?\+[1-9].*` + // international
		`|(?:1[ .-]?)?(?:\([2-9]\d\d\) ?\d{3}[ .-]?|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.|[2-9]\d\d [2-9]\d\d )\d{4}` + // North American
		`|\(?0\d{1,4}\)?(?:[ ./-]\d{2,8}){1,4})$`) // with a trunk prefix
	p.namedPhone = regexp.MustCompile(`(?i)(?:phone|\btel\b|mobile|\bcell\b|\bfax\b|whatsapp|\bcall \pL+ (?:at|on)\b|电话|手机|電話|전화|телефон)\D{0,20}$`)
	p.date = regexp.MustCompile(`^(?:\d{4}[./-]\d\d[./-]\d\d|\d\d[./-]\d\d[./-]\d{4})\b|^\d+\.\d+$|^\+\d+\.\d+$|^(?:\d{1,3}\.){3}\d{1,3}$`)
	return p
})

// scanContacts finds the e-mail addresses or the phone numbers in a text, or both.
func scanContacts(text string, kinds []string) (found []Finding) {
	if slices.Contains(kinds, emailKind) && strings.Contains(text, "@") {
		for _, at := range contacts().email.FindAllStringIndex(text, -1) {
			if isEmail(text[:at[0]], text[at[0]:at[1]], text[at[1]:]) {
				found = append(found, personalFinding(emailKind, text, at[0], at[1]))
			}
		}
	}
	if slices.Contains(kinds, phoneKind) {
		for _, at := range contacts().number.FindAllStringIndex(text, -1) {
			alone := (at[0] == 0 || !joined(text, at[0]-1, -1)) && (at[1] == len(text) || !joined(text, at[1], 1))
			if alone && isPhone(text[max(0, at[0]-48):at[0]], text[at[0]:at[1]]) {
				found = append(found, personalFinding(phoneKind, text, at[0], at[1]))
			}
		}
	}
	return found
}

// isEmail passes over a login at a host, as in a URL or for scp, and the names of files.
func isEmail(before, address, after string) bool {
	hasPath := strings.HasPrefix(after, ":") && len(after) > 1 && after[1] > ' '
	return !hasPath && !strings.HasSuffix(before, "://") && !strings.HasSuffix(before, "ssh ") && !contacts().notEmail.MatchString(address)
}

// isPhone takes a number that is written as only phone numbers are, and any other only after a word such as "phone".
func isPhone(before, number string) bool {
	digits := 0
	for i := range len(number) {
		if isDigit(number[i]) {
			digits++
		}
	}
	if digits > 15 || contacts().date.MatchString(number) {
		return false
	}
	return digits >= 9 && contacts().phone.MatchString(number) || contacts().namedPhone.MatchString(before)
}
