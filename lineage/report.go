// Package lineage explains why a node exists, and what rests on it.
//
// Edges tell only part of that: none joins a patch to its run, or a rejected
// patch to the failure that its run recorded. So a story draws on the edges
// and on the events that made each node. Every query is pure.
package lineage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
)

// Report is the story of one node. Its first four fields are the GASP reference's report.
type Report struct {
	Root         fold.Node       `json:"root"`
	Incoming     []fold.Relation `json:"incoming"`
	Outgoing     []fold.Relation `json:"outgoing"`
	RelatedNodes []fold.Node     `json:"related_nodes"`
	Origin       fold.Origin     `json:"origin"`
	Run          *fold.Run       `json:"run"` // the run that made the node, or that it is
	History      []fold.Change   `json:"history"`
	Why          []Section       `json:"why"`
	Effects      []Effect        `json:"effects,omitempty"` // of a patch
	Usage        *Usage          `json:"usage,omitempty"`   // of a run or a goal, if any is known

	brief Brief
	all   bool // text is not to be shortened
}

// isRun reports whether the story is that of a run.
func (r *Report) isRun() bool { return r.Run != nil && r.Run.ID == r.Root.ID }

// Section is one part of a story, such as its evidence.
type Section struct {
	Title string `json:"title"`
	// From is the step that a long chain goes on from, or empty for the story's own node.
	From fold.ID `json:"from,omitempty"`
	Subtree
}

// Subtree is the steps that lead on from one node.
type Subtree struct {
	Steps []Step `json:"steps"`
	// Crowds describes each group of neighbours that was too large to list.
	Crowds []Crowd `json:"crowds,omitempty"`
}

// crowdOf returns the place in Crowds of the crowd that a step stands for, or -1.
func (b Subtree) crowdOf(step Step) int {
	return slices.IndexFunc(b.Crowds, func(c Crowd) bool { return c.Role == step.Role && c.Kind == step.Kind })
}

// Step is one node of a story, and how it bears on the node before.
type Step struct {
	Role string `json:"role"` // in words, such as "explained by"
	// Rel is the relation, or empty if only the log's order links the two nodes.
	Rel      string `json:"rel"`
	Incoming bool   `json:"incoming"` // the relation runs from this node to the one before
	Brief
	Repeated bool `json:"repeated,omitempty"` // told in full elsewhere in the story
	Cut      bool `json:"cut,omitempty"`      // the depth limit hid what follows
	// Continued says that what follows is in a later section, whose From is this node.
	Continued bool `json:"continued,omitempty"`
	Subtree
}

// Brief is a node in a few words.
type Brief struct {
	ID     fold.ID     `json:"id"`
	Kind   string      `json:"kind"` // empty if a relation names a node that does not exist
	Status fold.Status `json:"status"`
	Title  string      `json:"title"`
	// Facts are short, such as a score; Details are prose, such as a reason.
	Facts   []string    `json:"facts,omitempty"`
	Details []string    `json:"details,omitempty"`
	Origin  fold.Origin `json:"origin"`
}

// Crowd counts a hub's neighbours of one kind. Only the newest few are steps.
type Crowd struct {
	Role     string              `json:"role"`
	Kind     string              `json:"kind"`
	Total    int                 `json:"total"`
	Statuses map[fold.Status]int `json:"statuses"`
	Omitted  int                 `json:"omitted"`
}

// Options shapes a story. The zero value follows causes to any depth and summarises hubs.
type Options struct {
	Depth int  // how many steps from the node to go; 0 is no limit
	All   bool // list every neighbour of a hub, and shorten no text
	// StoryOnly leaves Report.RelatedNodes empty, which spares a hub the loading of every neighbour.
	StoryOnly bool
	// NoUsage leaves Report.Usage nil, which spares a goal the reading of all its work.
	NoUsage bool
	// NoIncoming leaves Report.Incoming empty, so that most of a hub's neighbours are only counted. It implies StoryOnly.
	NoIncoming bool
	// Facts are those that bear on the story, oldest first: what its run taught, or the versions of its fact.
	Facts []Fact
	// Used looks up a fact that a node of the story says it used.
	Used func(id fold.ID) (Fact, bool)
	// Prices is called if a run or a goal has model calls to price.
	Prices func() Prices
}

// Why tells the story of a node.
func Why(g *fold.Graph, id fold.ID) (*Report, error) { return Options{}.Why(g, id) }

// Why tells the story of a node with these options.
func (o Options) Why(g *fold.Graph, id fold.ID) (*Report, error) {
	root, origin, err := o.require(g, id)
	if err != nil {
		return nil, err
	}
	r := &Report{
		Root: root, Origin: origin, History: g.History(id), RelatedNodes: []fold.Node{}, all: o.All,
		Incoming: []fold.Relation{}, Outgoing: slices.AppendSeq([]fold.Relation{}, g.Out(id)),
	}
	if !o.NoIncoming {
		r.Incoming = slices.AppendSeq(r.Incoming, g.In(id))
	}
	run, known := g.Run(id)
	if !known {
		run, known = g.Run(origin.RunID)
	}
	if known {
		r.Run = &run
	}
	w := newWalker(g, o, root)
	r.brief = w.describe(id)
	if root.Kind == kindFact && root.Text("title") == "" && len(r.brief.Title) > titleLimit { // too long for a heading, so it is told as prose
		r.brief.Title, r.brief.Details = "", []string{r.brief.Title}
	}
	if !o.StoryOnly && !o.NoIncoming {
		w.relate(r)
	}
	r.Why, r.Effects = w.story(r), Effects(g, root)
	r.Usage = o.usage(g, root)
	return r, g.Err()
}

func (o Options) usage(g *fold.Graph, root fold.Node) *Usage {
	if o.NoUsage || root.Kind != fold.KindRun && root.Kind != fold.KindGoal || !hasAny(g, fold.KindModelCall) {
		return nil
	}
	var prices Prices
	if o.Prices != nil {
		prices = o.Prices()
	}
	usage := UsageOf(g, root.ID, prices)
	if usage.Usage == (fold.Usage{}) && usage.KnownCost == 0 {
		return nil
	}
	return &usage
}

// relate fills in the nodes at the other ends of a report's edges.
func (w *walker) relate(r *Report) {
	for _, edge := range slices.Concat(r.Incoming, r.Outgoing) {
		for _, end := range [...]fold.ID{edge.From, edge.To} {
			_, known := w.nodes[end]
			_, isNode := w.g.Kind(end)
			if !known && isNode {
				r.RelatedNodes = append(r.RelatedNodes, w.node(end))
			}
		}
	}
	slices.SortFunc(r.RelatedNodes, func(a, b fold.Node) int { return cmp.Compare(a.ID, b.ID) })
}

// Describe returns a node in a few words.
func Describe(g *fold.Graph, node fold.Node) Brief {
	b := Brief{ID: node.ID, Kind: node.Kind, Status: StatusOf(node), Title: node.Title()}
	b.Origin, _ = g.Origin(node.ID)
	fact := func(label, value string) {
		if value != "" {
			b.Facts = append(b.Facts, label+value)
		}
	}
	detail := func(label, value string) {
		if strings.TrimSpace(value) != "" && value != b.Title {
			b.Details = append(b.Details, label+value)
		}
	}
	switch node.Kind {
	case fold.KindRun:
		if run, ok := g.Run(node.ID); ok && run.Finished != nil {
			b.Status = "finished"
			fact("outcome: ", run.Outcome)
		}
	case fold.KindDecision:
		b.Title = ""
		fact("by ", standing.Decider(node))
		detail("", node.Text("reason"))
	case fold.KindPatch:
		fact("undoes ", string(standing.Undoes(g, node.ID)))
	case fold.KindModelCall:
		used := node.Usage()
		if used.InputTokens > 0 || used.OutputTokens > 0 {
			fact("", fmt.Sprintf("%d tokens in, %d out", used.InputTokens, used.OutputTokens))
		}
	case fold.KindFile:
		if string(node.ID) == "file:"+b.Title {
			b.Title = ""
		}
	case fold.KindState:
		fact("revision ", node.Text("revision"))
	case fold.KindEval:
		if ms, err := time.ParseDuration(node.Text("metadata", "duration_ms") + "ms"); err == nil {
			fact("", ms.String())
		}
		detail("", node.Text("metadata", "last_line"))
	case fold.KindProjectSnapshot:
		fact("", node.Text("project", "branch"))
		fact("", node.Text("project", "commit"))
	}
	if node.Text("metadata", "inferred") == "true" {
		fact("", "inferred")
	}
	fact("score ", node.Text("score"))
	fact("confidence ", node.Text("confidence"))
	detail("", node.Summary())
	detail("", node.Text("metadata", "reason"))
	detail("input: ", cmp.Or(node.Text("input_summary"), node.Text("prompt_summary")))
	detail("output: ", node.Text("output_summary"))
	if node.Stale {
		fact("stale: ", cmp.Or(node.Text("stale_reason"), "yes"))
	}
	if node.Tombstoned {
		fact("withdrawn: ", cmp.Or(node.Text("tombstone_reason"), "yes"))
	}
	return b
}
