package words

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// particles are what Korean attaches to a noun, the longest first.
var particles = strings.Fields(`에서는 에서도 으로는 에게서 입니다 이라고 에서 에게 에는 에도 으로 로는 부터 까지 보다 처럼 마다 하고 한테 이랑 이나 이다
	은 는 이 가 을 를 에 의 와 과 도 만 로 랑`)

// unspacedRun yields each pair of characters in a run, and each character as a part.
// A Korean noun of one syllable is in no pair of its own, so it is a form.
func unspacedRun(text string, start, end int, yield func(Word) bool) bool {
	noun, particle := koreanNoun(text[:start], text[start:end])
	var last Word
	done := 0 // bytes of the normal form
	for i := start; i < end; {
		size := max(1, norm.NFKC.NextBoundaryInString(text[i:end], true))
		one := Word{Term: strings.ReplaceAll(norm.NFKC.String(text[i:i+size]), " ", ""), Start: i, End: i + size, Part: size < end-start}
		one.Stop = particle != "" && done >= len(noun)
		if i > start && !yield(Word{Term: last.Term + one.Term, Start: last.Start, End: one.End, Stop: last.Stop}) || !yield(one) {
			return false
		}
		last, i, done = one, one.End, done+len(one.Term)
	}
	return utf8.RuneCountInString(noun) != 1 || yield(Word{Term: noun + "·", Start: start, End: end, Part: true, Form: true})
}

// koreanNoun splits a Korean word from its particle. After a word in another script, a run may be all particle.
func koreanNoun(before, run string) (noun, particle string) {
	first, _ := utf8.DecodeRuneInString(run)
	if !unicode.Is(unicode.Hangul, first) {
		return "", ""
	}
	run = norm.NFKC.String(run)
	previous, _ := utf8.DecodeLastRuneInString(before)
	if classOf(previous) == letter && slices.Contains(particles, run) {
		return "", run
	}
	for _, particle := range particles {
		if noun, ok := strings.CutSuffix(run, particle); ok && noun != "" {
			return noun, particle
		}
	}
	return run, ""
}
