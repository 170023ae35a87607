package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// foundOn returns the ids that a page lists for a query.
func foundOn(p *tab, page, query string) []string {
	p.visit(fmt.Sprintf("#/%s&limit=9999&q=%s", page, url.QueryEscape(query)))
	return value[[]string](p, `[...document.querySelectorAll("[data-listed] a")].map(a => a.dataset.key.replace(/^\w+ /, ""))`)
}

func searched(t *testing.T, s *service.Service, query, kind string) (ids []string) {
	for _, match := range must(service.Do(t.Context(), s, service.Search{Query: query, Kind: kind, Top: 9999})) {
		ids = append(ids, string(match.ID))
	}
	return ids
}

func recalled(t *testing.T, s *service.Service, query string) (names []string) {
	for _, hit := range must(service.Do(t.Context(), s, service.Recall{Query: query, Top: 9999})) {
		names = append(names, cmp.Or(hit.Entity, hit.ID))
	}
	return names
}

func TestSearchFindsWhatTheCommandsFind(t *testing.T) {
	ctx, l := t.Context(), agenttest.New(t, ledger.Options{})
	agenttest.Write(t, l.Repo().Dir(), ".agent/config.toml", "[memory]\nlanguages = [\"german\"]\n")
	m := memory.Open(l)
	defer m.Close()
	for _, text := range []string{
		"The build broke while copying caches", "Authentication needs a café's OAuth2Client", "parseHeader is written in C++", "Die Häuser sind alt",
		"データベースの接続が切れた", "Ошибки подключения к базе", "Postgres is backed up nightly", "An improvement", "It is valid", fmt.Sprintf("%5000s and lastly a walrus", "padding"),
	} {
		must(l.RecordGoal(ctx, ledger.Goal{Title: "G", Metadata: must(json.Marshal(map[string]string{"note": text}))}))
		must(m.Remember(ctx, memory.Note{Text: text}))
	}
	must(m.SetEntity(ctx, memory.EntityChange{Name: "postgres", Aliases: []string{"pg"}}))
	must(m.SetEntity(ctx, memory.EntityChange{Name: "billing"}))
	must(m.Relate(ctx, memory.RelationChange{From: "billing", Type: "reads", To: "postgres", Note: "through a replica"}))
	s := over(l)

	bothWays(t, l, Options{}, func(t *testing.T, p *tab) {
		for _, query := range []string{
			"breaks", "what copied the cache?", "auth", "CAFE", "client", "readHeader", "c++", "Haus", "接続", "データベース", "ошибка", "walruses", "improvements", "validators", "build walrus",
		} {
			want := searched(t, s, query, "")
			assert.NotEmpty(t, want, query)
			assert.ElementsMatch(t, want, foundOn(p, "nodes?", query), "search %s", query)
			assert.ElementsMatch(t, recalled(t, s, query), foundOn(p, "memory?", query), "recall %s", query)
		}
		for query, hits := range map[string]int{"is pg safe?": 2, "replicas": 1} {
			want := recalled(t, s, query)
			assert.Len(t, want, hits, query)
			assert.ElementsMatch(t, want, append(foundOn(p, "memory?of=entities", query), foundOn(p, "memory?of=facts", query)...), query)
		}
		p.visit("#/memory?q=replicas")
		p.click(".memo")
		assert.Equal(t, "billing reads postgres", p.text("h1"))
	})
}
