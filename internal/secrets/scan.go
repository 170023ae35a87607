// Package secrets finds API keys, tokens, private keys and passwords in text.
// It knows a secret by its shape, with the rules of gitleaks and some of our
// own, or by the name that it is given.
package secrets

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Finding is one secret. It never holds the value.
type Finding struct {
	Kind string // the rule's id
	// Fingerprint names the value in an allow-list without giving it away.
	Fingerprint string
	Start, End  int

	name string // that the text gives the value, if the name is what gave it away
}

func newFinding(kind, text string, start, end int) Finding {
	sum := sha256.Sum256([]byte(text[start:end]))
	return Finding{Kind: kind, Fingerprint: hex.EncodeToString(sum[:8]), Start: start, End: end}
}

// How much text around a keyword a rule is shown.
const (
	nameReach, valueReach = 64, 320
	beforeKey, afterKey   = 512, 16 << 10
)

// Scan returns the secrets in text, in order and without overlaps.
func Scan(text string) []Finding { return disjoint(findEverywhere(text)) }

// findEverywhere looks at the text as it is, and with its escapes decoded.
func findEverywhere(text string) []Finding {
	if len(text) < 10 {
		return nil
	}
	found := find(text)
	visible := unescape(text, "")
	if len(visible.ends) > 0 {
		found = append(found, visible.find()...)
	}
	if visible.glued { // a colour may start in the middle of a key, or part it from the word before
		found = append(found, unescape(text, " ").find()...)
	}
	return found
}

// window is a part of a text that a rule is run on.
type window struct{ start, end int }

// find passes over the text once for keywords, and runs each rule only around its own.
func find(text string) (found []Finding) {
	set := rules()
	var windows map[*rule][]window
	nameEnd := 0
	for i := range len(text) - 2 {
		if !set.mayStart(text[i], text[i+1], text[i+2]) {
			continue
		}
		candidates := set.startingWith(text[i], text[i+1])
		for k := range candidates {
			word := &candidates[k]
			if !word.standsAt(text, i) {
				continue
			}
			if word.rule == nil {
				if i >= nameEnd {
					var named []Finding
					named, nameEnd = findNamed(text, i)
					found = append(found, named...)
				}
				continue
			}
			if w, ok := word.window(text, i); ok {
				if windows == nil {
					windows = map[*rule][]window{}
				}
				windows[word.rule] = extend(windows[word.rule], w)
			}
		}
	}
	for r, list := range windows {
		for _, w := range list {
			found = append(found, r.find(text, w)...)
		}
	}
	return found
}

// extend adds a window to a list in order, joining it with the last if they overlap.
func extend(list []window, w window) []window {
	if len(list) == 0 || list[len(list)-1].end < w.start {
		return append(list, w)
	}
	last := &list[len(list)-1]
	last.end = max(last.end, w.end)
	return list
}

func (k *keyword) standsAt(text string, i int) bool {
	end := i + len(k.text)
	return end <= len(text) && text[end-1]|0x20 == k.text[len(k.text)-1]|0x20 && strings.EqualFold(text[i:end], k.text)
}

// window returns the text around the keyword at text[i], unless a glance shows that its rule cannot match there.
func (k *keyword) window(text string, i int) (w window, ok bool) {
	end := i + len(k.text)
	rest := text[end:]
	before, after := beforeKey, afterKey
	switch {
	case k.rule.assigned:
		before, after, ok = nameReach, valueReach, assigns(rest)
	case k.rule.id == urlKind && k.text == "://":
		at := strings.IndexByte(rest[:min(len(rest), afterKey)], '@')
		after, ok = at+valueReach, at > 0 && !strings.ContainsAny(rest[:at], " \t\r\n")
	case k.rule.id == commandKind || k.rule.id == afterUserKind:
		after, ok = beforeKey, true
	case k.text == "sk" || k.text == "ey" || k.text == "s.": // in every "task" and "key", and at many a sentence's end
		ok = span(rest[:min(len(rest), 17)], isAlphanumeric) == 17
	case k.text == "sk-":
		ok = span(rest[:min(len(rest), 24)], isNameByte) == 24
	default:
		ok = true
	}
	return window{max(0, i-before), min(len(text), end+after)}, ok
}

// assigns reports whether an operator and a long value follow closely.
func assigns(rest string) bool {
	operator := strings.IndexAny(rest[:min(len(rest), 48)], "=:>|,")
	if operator < 0 {
		return false
	}
	value := strings.TrimLeft(rest[operator:min(len(rest), operator+valueReach)], "=:>|,?`'\" \t\r\n")
	return span(value, func(c byte) bool { return c > ' ' }) >= 8
}

// disjoint joins findings that overlap, under the most telling kind.
func disjoint(found []Finding) (joined []Finding) {
	vagueness := func(f Finding) int {
		return 1 + slices.Index([]string{"model-provider-key", "service-token", urlKind, bearerKind, commandKind, cookieKind, namedKind, afterUserKind}, f.Kind)
	}
	slices.SortFunc(found, func(a, b Finding) int {
		return cmp.Or(a.Start-b.Start, vagueness(a)-vagueness(b), b.End-a.End, strings.Compare(a.Kind, b.Kind), strings.Compare(a.Fingerprint, b.Fingerprint))
	})
	for _, f := range found {
		last := len(joined) - 1
		if last < 0 || f.Start >= joined[last].End {
			joined = append(joined, f)
			continue
		}
		joined[last].End = max(joined[last].End, f.End)
		joined[last].name = cmp.Or(joined[last].name, f.name)
	}
	return joined
}
