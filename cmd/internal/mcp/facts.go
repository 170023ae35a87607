package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// addLearning adds the tools for facts.
func (s Server) addLearning(server *sdk.Server) {
	addData(server, reads("recall", "Recall facts",
		"Search the facts that you remembered in earlier conversations: lessons, references, decisions and preferences. "+
			"Call it before you start on a topic. It matches words and their stems, not meanings, so try other words if nothing comes. "+
			"For what was tried and how it went, use search."), s.recall)
	remember := writes("remember", "Remember a fact",
		"Store one fact that a later conversation would need and could not cheaply find again: a lesson, a constraint, a preference of the user's. "+
			"Write it to stand alone, with the words that you would search for. It is kept for ever, so never a secret. "+
			"To correct a fact, give its id as supersedes. Returns its id.")
	remember.Annotations.IdempotentHint = true
	addData(server, remember, s.remember)
	addData(server, writes("forget", "Withdraw a fact",
		"Withdraw a fact that no longer holds, so that recall and context leave it out. Its text stays in history. "+
			"To replace it with a true one, use remember with supersedes."), s.forget)
}

type recallInput struct {
	Query string   `json:"query"          jsonschema:"words or a whole question"`
	Top   int      `json:"top,omitempty"  jsonschema:"how many to return, at most 25; 5 by default"`
	Kind  string   `json:"kind,omitempty" jsonschema:"only this kind, such as lesson, reference, decision or entity"`
	Tags  []string `json:"tags,omitempty" jsonschema:"only facts with all of these tags"`
	All   bool     `json:"all,omitempty"  jsonschema:"superseded and forgotten facts too"`
}

type fact struct {
	ID        string   `json:"id"`
	Date      string   `json:"date,omitempty"`
	Kind      string   `json:"kind,omitempty"`
	Title     string   `json:"title,omitempty"`
	Text      string   `json:"text"                jsonschema:"if it ends in … then show has the rest"`
	Match     string   `json:"match,omitempty"     jsonschema:"the passage that matched, if the text was cut"`
	Tags      []string `json:"tags,omitempty"`
	Status    string   `json:"status,omitempty"     jsonschema:"given only if it is no longer live"`
	Conflicts []string `json:"conflicts,omitempty" jsonschema:"other live versions of it; supersede one to settle them"`
}

func (s Server) recall(ctx context.Context, in recallInput) (page[fact], error) {
	top, err := within("top", in.Top, 5, 25)
	if err != nil {
		return page[fact]{}, err
	}
	hits, err := s.Memory.Recall(ctx, memory.Query{Text: in.Query, Top: top, Kind: in.Kind, Tags: in.Tags, All: in.All})
	return matches(hits, func(h memory.Hit) fact {
		f := fact{
			ID: short(h.ID, 512), Date: day(h.TimeMS), Kind: short(h.Kind, 60), Title: short(h.Title, 200), Text: short(h.Text, 1500),
			Tags: few(h.Tags), Conflicts: few(h.Conflicts),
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

type rememberInput struct {
	Text       string    `json:"text"                 jsonschema:"the fact, with why it holds, in a few sentences"`
	Title      string    `json:"title,omitempty"      jsonschema:"a short name for it"`
	Kind       string    `json:"kind,omitempty"       jsonschema:"lesson, reference, decision, incident, summary or your own; note by default"`
	Tags       []string  `json:"tags,omitempty"       jsonschema:"topics to find it by"`
	Supersedes string    `json:"supersedes,omitempty" jsonschema:"the id of the fact that this one replaces"`
	Force      bool      `json:"force,omitempty"      jsonschema:"store it although it is nearly a duplicate"`
	Run        ledger.ID `json:"run,omitempty"        jsonschema:"the open run that taught it, or none; needed only if several are open"`
}

func (s Server) remember(ctx context.Context, in rememberInput) (memory.Receipt, error) {
	recorder, err := s.Model.Recorder(ctx, in.Run)
	if err != nil {
		return memory.Receipt{}, err
	}
	receipt, err := s.Memory.In(recorder).Remember(ctx, memory.Note{
		Text: in.Text, Title: in.Title, Kind: in.Kind, Tags: in.Tags, Supersedes: in.Supersedes, Force: in.Force,
	})
	receipt.Warning = inTools(receipt.Warning)
	return receipt, err
}

type forgetInput struct {
	ID     string    `json:"id"            jsonschema:"the fact, as recall returned it"`
	Reason string    `json:"reason"        jsonschema:"why it no longer holds"`
	Run    ledger.ID `json:"run,omitempty" jsonschema:"the open run to write in, or none; needed only if several are open"`
}

func (s Server) forget(ctx context.Context, in forgetInput) (memory.Receipt, error) {
	recorder, err := s.Model.Recorder(ctx, in.Run)
	if err != nil {
		return memory.Receipt{}, err
	}
	return s.Memory.In(recorder).Forget(ctx, in.ID, in.Reason)
}
