package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/foldlog/foldlog/briefing"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// The reads whose results are cut to what a model's host takes.

func brief(ctx context.Context, s *service.Service, in service.Context) (*sdk.CallToolResult, error) {
	in.Budget = min(cmp.Or(in.Budget, briefing.DefaultBudget), maxResult)
	b, err := service.Do(ctx, s, in)
	return say(b.Text), err
}

type node struct {
	ID     string `json:"id"`
	Kind   string `json:"kind"`
	Status string `json:"status,omitempty"`
	Date   string `json:"date,omitempty"`
	Title  string `json:"title"`
	Match  string `json:"match,omitempty" jsonschema:"the passage that matched, if it is not the title"`
	Note   string `json:"note,omitempty"  jsonschema:"such as its outcome or score, or that it is stale or withdrawn"`
}

func describe(b lineage.Brief, title string) node {
	return node{
		ID: short(b.ID, 512), Kind: short(b.Kind, 60), Status: short(b.Status, 60), Date: day(b.Origin.TimeMS),
		Title: short(title, 200), Note: short(strings.Join(b.Facts, ", "), 200),
	}
}

func search(ctx context.Context, s *service.Service, in service.Search) (_ page[node], err error) {
	if in.Top, err = within("top", in.Top, 8, 25); err != nil {
		return page[node]{}, err
	}
	found, err := service.Do(ctx, s, in)
	return matches(found, func(m service.Match) node {
		n := describe(m.Brief, m.Title)
		if m.Snippet != n.Title {
			n.Match = short(m.Snippet, 300)
		}
		return n
	}), err
}

type listInput struct {
	service.List
	Offset int `key:"offset" model:"how many of the newest to pass over"`
}

func list(ctx context.Context, s *service.Service, in listInput) (page[node], error) {
	p := page[node]{Results: []node{}}
	limit, err := within("limit", in.Limit, 20, 100)
	if err != nil {
		return p, err
	}
	in.Skip, in.Limit = max(in.Offset, 0), limit+1
	nodes, err := service.Do(ctx, s, in.List)
	for i, n := range nodes {
		if i == limit || !p.add(describe(n.Brief, n.Title())) {
			p.Note = fmt.Sprintf("there are more; go on with offset %d", in.Skip+i)
			break
		}
	}
	if unknown, ok := errors.AsType[*service.StatusError](err); ok {
		p.Note, err = "none has that status; those of this kind are "+statuses(unknown.Kind), nil
	}
	return p, err
}

type showInput struct {
	service.Show
	Offset int `key:"offset" model:"the character to start from, to go on with a long one"`
}

func show(ctx context.Context, s *service.Service, in showInput) (*sdk.CallToolResult, error) {
	found, err := service.Do(ctx, s, in.Show)
	if err != nil {
		return nil, err
	}
	if fact := found.Fact; fact != nil { // its own text is not worth a second reading
		fact.Chain = slices.DeleteFunc(fact.Chain, func(f memory.Fact) bool { return f.ID == fact.ID })
	}
	var whole strings.Builder
	if err := json.NewEncoder(&whole).Encode(found); err != nil {
		return nil, err
	}
	text, end := []rune(whole.String()), in.Offset+maxResult-300
	switch {
	case in.Offset < 0 || in.Offset >= len(text):
		return nil, fmt.Errorf("%w offset %d: it has %d characters", ledger.ErrInvalid, in.Offset, len(text))
	case end < len(text):
		return say(fmt.Sprintf("%s%s\n\nIt has %d characters. Go on with offset %d.", recorded, string(text[in.Offset:end]), len(text), end)), nil
	}
	return say(recorded + string(text[in.Offset:])), nil
}

type fact struct {
	ID        string   `json:"id"`
	Date      string   `json:"date,omitempty"`
	Kind      string   `json:"kind,omitempty"`
	Title     string   `json:"title,omitempty"`
	Text      string   `json:"text"                jsonschema:"if it ends in … then show has the rest"`
	Match     string   `json:"match,omitempty"     jsonschema:"the passage that matched, if the text was cut"`
	Tags      []string `json:"tags,omitempty"`
	Status    string   `json:"status,omitempty"    jsonschema:"given only if it is no longer live"`
	Conflicts []string `json:"conflicts,omitempty" jsonschema:"other live versions of it; supersede one to settle them"`
	Review    string   `json:"review,omitempty" jsonschema:"why it may no longer hold; check it, and supersede or forget it"`
}

func recall(ctx context.Context, s *service.Service, in service.Recall) (_ page[fact], err error) {
	if in.Top, err = within("top", in.Top, 5, 25); err != nil {
		return page[fact]{}, err
	}
	hits, err := service.Do(ctx, s, in)
	return matches(hits, func(h memory.Hit) fact {
		f := fact{
			ID: short(h.ID, 512), Date: day(h.TimeMS), Kind: short(h.Kind, 60), Title: short(h.Title, 200), Text: short(h.Text, 1500),
			Tags: few(h.Tags), Conflicts: few(h.Conflicts), Review: short(h.Doubt(), 300),
		}
		if f.Text != h.Text {
			f.Match = short(h.Snippet, 300)
		}
		if h.Status != memory.Live {
			f.Status = string(h.Status)
		}
		return f
	}), err
}

func few(names []string) (shown []string) {
	for _, name := range names[:min(len(names), 10)] {
		shown = append(shown, short(name, 60))
	}
	return shown
}
