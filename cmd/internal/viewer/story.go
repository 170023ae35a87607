package viewer

import (
	"cmp"
	"context"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

const (
	storyDepth   = 24 // a longer chain goes on in the story of its last node
	historyShown = 100
	marksShown   = 500
)

// story is a lineage report without its raw edges, of which a hub has too many to send.
type story struct {
	Node      lineage.Brief     `json:"node"`
	Verdict   verdict           `json:"verdict"`
	Usage     string            `json:"usage"` // of a run, in words
	Step      *storyStep        `json:"step"`
	Run       *storyRun         `json:"run"`
	Why       []lineage.Section `json:"why"`
	Effects   []lineage.Effect  `json:"effects"`
	Props     []prop            `json:"props"`
	Artifacts []artifact        `json:"artifacts"`
	Document  *content          `json:"document"` // the value of a state document, whose props may hold only its last edit
	History   []change          `json:"history"`
	Earlier   int               `json:"earlier"` // changes before those in History

	edges int // how much work it was to tell
}

type storyRun struct {
	ID      fold.ID `json:"id"`
	Task    string  `json:"task"`
	Outcome string  `json:"outcome"`
	Open    bool    `json:"open"`
}

// storyStep names the input and the output of a step, as [view.content] takes them.
type storyStep struct {
	ledger.StepRecord
	Bodies []string `json:"bodies"`
}

type change struct {
	fold.Origin
	Op    string `json:"op"`
	Props []prop `json:"props"`
}

// report is what the lineage command prints. Facts have no place in the log,
// so those that a run taught count from its end, or from now if it is open.
func (v *view) report(ctx context.Context, g *fold.Graph, id fold.ID, opts lineage.Options) (*lineage.Report, error) {
	run, _ := g.Run(id)
	noFacts := v.opts.At != "" || run.Finished == nil && g != v.g
	kind, _ := g.Kind(id) // a goal's usage is in its track record, which is worked out once
	return service.Do(ctx, v.on(g), service.Lineage{ID: id, Depth: opts.Depth, All: opts.All, NoFacts: noFacts, NoUsage: kind == fold.KindGoal, Incoming: true})
}

// tell returns a node's story in a graph, or nil if the node is not in it.
func (v *view) tell(ctx context.Context, g *fold.Graph, id fold.ID) (*story, error) {
	if _, exists := g.Kind(id); !exists {
		return nil, g.Err()
	}
	r, err := v.report(ctx, g, id, lineage.Options{Depth: storyDepth})
	if err != nil {
		return nil, err
	}
	brief := lineage.Describe(g, r.Root)
	s := &story{
		Node: shorten(brief), Why: r.Why, Effects: r.Effects, Props: flatten("", r.Root.Props, valueLimit), Artifacts: artifactsOf(r.Root),
		History: []change{}, Earlier: max(0, len(r.History)-historyShown), edges: len(r.Incoming) + len(r.Outgoing) + len(r.History),
	}
	s.Node.Title, s.Verdict = plain.Clip(brief.Title, valueLimit), verdictOn(g, r.Root, valueLimit)
	if r.Usage != nil {
		s.Usage = r.Usage.String()
	}
	if step, isStep := ledger.StepOf(r.Root); isStep {
		s.Step = &storyStep{step, bodiesOf(step)}
		s.Props = slices.DeleteFunc(s.Props, isPartOfBody)
	}
	if r.Root.Kind == fold.KindState {
		s.Document = new(v.document(g, r.Root))
	}
	if run := r.Run; run != nil {
		s.Run = &storyRun{run.ID, plain.Clip(run.Task, titleLimit), plain.Clip(run.Outcome, titleLimit), run.Finished == nil}
	}
	s.eachStep(func(step *lineage.Step) {
		step.Brief = shorten(step.Brief)
		if step.Kind == fold.KindApproval {
			request, _ := g.Node(step.ID)
			if by := verdictOn(g, request, 0).By; by != "" {
				step.Facts = append(step.Facts, by)
			}
		}
		s.edges++
	})
	for _, c := range r.History[s.Earlier:] {
		props := flatten("", c.Data, titleLimit)
		if s.Step != nil {
			props = slices.DeleteFunc(props, isPartOfBody)
		}
		if c.Op == "CreateNode" && len(r.History) < 2 { // the props are those of the node
			props = slices.DeleteFunc(props, func(p prop) bool { return p[0] != "status" })
		}
		s.History = append(s.History, change{c.Origin, c.Op, props})
	}
	return s, nil
}

func (s *story) eachStep(visit func(*lineage.Step)) {
	var walk func(steps []lineage.Step)
	walk = func(steps []lineage.Step) {
		for i := range steps {
			visit(&steps[i])
			walk(steps[i].Steps)
		}
	}
	for _, section := range s.Why {
		walk(section.Steps)
	}
}

// span places a node on the slider.
type span struct {
	First int   `json:"first"` // the first stop that has the node
	Marks []int `json:"marks"` // stops by which a node of its story was recorded or changed
}

func (v *view) span(present *story) span {
	s := span{First: v.stopAfter(present.Node.Origin.Seq)}
	mark := func(id fold.ID) {
		for _, c := range v.g.History(id) {
			s.Marks = append(s.Marks, max(s.First, v.stopAfter(c.Seq)))
		}
	}
	mark(present.Node.ID)
	present.eachStep(func(step *lineage.Step) { mark(step.ID) })
	for r := range v.g.In(present.Node.ID) { // a hub lists only its newest neighbours
		origin, _ := v.g.Origin(r.From)
		s.Marks = append(s.Marks, max(s.First, v.stopAfter(origin.Seq)))
	}
	slices.Sort(s.Marks)
	s.Marks = slices.Compact(s.Marks)
	s.Marks = s.Marks[max(0, len(s.Marks)-marksShown):]
	return s
}

// moment is a node's story at one stop.
type moment struct {
	span
	Stop  int    `json:"stop"`
	Story *story `json:"story"` // nil before the node was recorded
}

func (v *view) moment(ctx context.Context, id, run fold.ID) (moment, error) {
	_, missing := v.g.Require(id)
	stop, err := v.stopOf(run)
	if missing != nil || err != nil {
		return moment{}, cmp.Or(missing, err)
	}
	present, err := v.tell(ctx, v.g, id)
	if err != nil {
		return moment{}, err
	}
	m := moment{v.span(present), stop, present}
	if stop < len(v.stops) {
		m.Story, err = v.tell(ctx, v.graphAt(stop), id)
	}
	return m, err
}

// crowd is the neighbours that a hub's story only counts, newest first.
type crowd struct {
	Role  string         `json:"role"`
	Kind  string         `json:"kind"`
	Steps []lineage.Step `json:"steps"`

	total int
}

// crowds lists the members of each crowd around a story's own node, up to a limit for each.
func (v *view) crowds(ctx context.Context, g *fold.Graph, id fold.ID, wanted []crowd, limit int) ([]crowd, error) {
	if _, err := g.Require(id); err != nil {
		return nil, err
	}
	r, err := v.report(ctx, g, id, lineage.Options{All: true, Depth: 1})
	if err != nil {
		return nil, err
	}
	for i := range wanted {
		c := &wanted[i]
		c.Steps = []lineage.Step{}
		for _, section := range r.Why {
			for _, step := range slices.Backward(section.Steps) {
				if step.Role == c.Role && step.Kind == c.Kind && len(c.Steps) < limit {
					if step.Title != "" {
						step.Details = nil
					}
					step.Brief, step.Cut = shorten(step.Brief), false
					c.Steps = append(c.Steps, step)
				}
			}
		}
	}
	return wanted, nil
}
