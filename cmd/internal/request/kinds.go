package request

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// KnownKind spells a kind as the graph does. It takes plurals too.
func KnownKind(g *fold.Graph, typed string) (string, error) {
	present, _ := g.Size()
	if typed == "" || present[typed] > 0 {
		return typed, nil
	}
	kinds := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(packs.Kinds), maps.Keys(present)))))
	for _, form := range [...]func(string) string{
		func(kind string) string { return kind },
		func(kind string) string { return kind + "s" },
		func(kind string) string { return strings.TrimSuffix(kind, "is") + "es" },
		func(kind string) string { return strings.TrimSuffix(kind, "y") + "ies" },
		func(kind string) string { return strings.TrimPrefix(kind, "project_") + "s" },
		func(kind string) string { return strings.TrimPrefix(kind, "project_") },
	} {
		if i := slices.IndexFunc(kinds, func(kind string) bool { return plain.SameWord(form(kind), typed) }); i >= 0 {
			return kinds[i], nil
		}
	}
	return "", fmt.Errorf("kind %q %w; there are: %s", typed, ledger.ErrNotFound, strings.Join(kinds, ", "))
}
