package ingest

import (
	"cmp"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/plain"
)

// How much of each text is recorded.
const (
	titleRunes  = 100
	inputRunes  = 300
	outputRunes = 400
	saidRunes   = 800
	promptRunes = 2000
)

// excerpt returns the start and the end of a text, where a tool puts its verdict.
// Secrets go first, because a part of one would no longer be recognised.
func excerpt(text string, limit int) string {
	runes := []rune(steps.Redact(strings.TrimSpace(text)))
	if len(runes) <= limit {
		return string(runes)
	}
	return string(runes[:limit/2]) + " … " + string(runes[len(runes)-limit/2:])
}

func title(text string) string {
	return cmp.Or(plain.Clip(strings.Join(strings.Fields(excerpt(text, promptRunes)), " "), titleRunes), "(no text)")
}
