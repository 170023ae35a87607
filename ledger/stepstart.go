package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/step"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// StartStep is the first half of [Step], for a caller that does the work itself.
// If the step that it returns has finished, it has the output. Otherwise its
// start is durable, and the caller does the work and calls [Recorder.FinishStep].
func (r Recorder) StartStep(ctx context.Context, spec StepSpec, input json.RawMessage) (started StepRecord, err error) {
	if r.by.Run == "" {
		return started, remedy.Run(fmt.Errorf("%w: a step needs a run", ErrInvalid), "start one", "foldlog", "run", "start", "--task", "TASK")
	}
	kind, name, err := spec.callee()
	if err != nil {
		return started, err
	}
	value, err := step.Parse(step.Input, input)
	if err != nil {
		return started, err
	}
	source, err := r.ledger.recordingFor(ctx, r.by.Run)
	if err != nil {
		return started, err
	}
	// Alone, because in a batch the start would not be durable before the work.
	err = r.ledger.write(ctx, write.Alone, func(t *write.Tx) (err error) {
		s := &starting{Recorder: r, t: t, spec: spec, source: source}
		s.want = StepRecord{Run: r.by.Run, Key: spec.Key, Kind: kind, Name: name}
		s.want.Input, s.redacted, err = value.Safe(*t.Guard())
		if err != nil {
			return err
		}
		t.RelyOnLog()
		started, err = s.start()
		return err
	})
	started.Input = nil
	return started, err
}

func (spec StepSpec) callee() (kind, name string, err error) {
	named := slices.DeleteFunc([]string{spec.Model, spec.Tool, spec.Eval}, func(name string) bool { return name == "" })
	switch {
	case len(named) > 1 || spec.Patch != "" && spec.Eval == "":
		err = fmt.Errorf("%w step: it is one of a model call, a tool call and an eval, and only an eval has a patch", ErrInvalid)
	case spec.Model != "":
		kind, name = fold.KindModelCall, spec.Model
	case spec.Eval != "":
		kind, name = fold.KindEval, spec.Eval
	default:
		kind, name = fold.KindToolCall, cmp.Or(spec.Tool, spec.Key)
	}
	return kind, name, cmp.Or(err, record.CheckID("key", spec.Key))
}

// starting is one call of StartStep, under the lock.
type starting struct {
	Recorder
	t        *write.Tx
	spec     StepSpec
	want     StepRecord // the step as it is asked for
	redacted bool       // its input had a secret
	source   *recording // nil unless a fork still replays this run
}

func (s *starting) start() (StepRecord, error) {
	node, exists := lastAttempt(s.t.Graph, s.by.Run, s.spec.Key)
	if !exists {
		return s.begin(attemptID(s.by.Run, s.spec.Key, 1))
	}
	had, err := readStep(&s.ledger.bodies, s.t.Graph, node.Node)
	if had.Key != s.spec.Key {
		return had, fmt.Errorf("%s %q %w; choose another key", node.Kind, node.ID, ErrExists)
	}
	if err != nil {
		return had, err
	}
	difference := s.differenceFrom(s.t.Graph, had)
	switch {
	case difference != "":
		return had, fmt.Errorf("%w: the step %q has been started before, and its %s", ErrStepChanged, had.ID, difference)
	case had.replayable():
		return had, nil
	case !had.Finished:
		return s.resume(had, node.Node)
	case s.spec.Repeatable:
		return s.begin(attemptID(s.by.Run, s.spec.Key, node.number+1))
	case had.Error != "":
		err = fmt.Errorf("%w: the step %q ended with: %s", ErrStepFailed, had.ID, had.Error)
	default:
		err = fmt.Errorf("%w: the step %q has finished, but its output could not be stored as it was", ErrStepRedacted, had.ID)
	}
	return had, mayRepeat(err)
}

func mayRepeat(err error) error {
	return remedy.Repeat(err, "run it again, if that does no harm", "repeatable", "")
}

func (s StepRecord) replayable() bool { return s.Finished && s.Error == "" && !s.Redacted }

// attempt is one node of a step. A step that finished with nothing to return gets another each time that it is run.
type attempt struct {
	fold.Node
	number int
}

func attemptID(run ID, key string, number int) ID {
	if number == 1 {
		return run + ":" + ID(key)
	}
	return run + ":" + ID(key+"#"+strconv.Itoa(number))
}

func lastAttempt(g *fold.Graph, run ID, key string) (last attempt, exists bool) {
	for {
		node, more := g.Node(attemptID(run, key, last.number+1))
		if !more {
			return last, last.number > 0
		}
		last = attempt{node, last.number + 1}
	}
}

// differenceFrom says how the step that is asked for differs from one in a graph, if it does.
func (s *starting) differenceFrom(g *fold.Graph, had StepRecord) string {
	node, _ := g.Node(had.ID)
	name := s.want.Name
	safe, err := s.t.Guard().JSON(rawjson.Object{}.Text(stepName[s.want.Kind], name))
	if err == nil {
		name, _ = rawjson.Text(safe, stepName[s.want.Kind])
	}
	patch := ID(node.Text(step.Prop, "patch"))
	switch {
	case had.Kind != s.want.Kind:
		return fmt.Sprintf("kind was %s, and is now %s", had.Kind, s.want.Kind)
	case had.Name != name:
		return fmt.Sprintf("%s was %.80q, and is now %.80q", stepName[had.Kind], had.Name, name)
	case patch != s.spec.Patch:
		return fmt.Sprintf("patch was %q, and is now %q", patch, s.spec.Patch)
	}
	return step.FirstDifference("input", had.Input, s.want.Input)
}

// resume deals with a step that has started and not finished.
func (s *starting) resume(had StepRecord, node fold.Node) (StepRecord, error) {
	if s.spec.Claim != "" && s.spec.Claim == node.Text(step.Prop, "claim") {
		return had, nil
	}
	if _, err := record.RunStart(s.t.Graph, s.by.Run); err != nil {
		return had, err
	}
	past, err := s.recorded()
	if err != nil {
		return had, err
	}
	if past == nil && !s.spec.Repeatable {
		err := mayRepeat(fmt.Errorf("%w: the step %q started and has not finished, so its work may or may not have been done", ErrStepInDoubt, had.ID))
		return had, remedy.Run(err, "say how it ended", "foldlog", "record", "step-finish", "--id", string(had.ID), "--output", "JSON")
	}
	if past != nil {
		return s.finishStep(s.t, had.ID, *past)
	}
	starts, _ := strconv.ParseInt(cmp.Or(node.Text(step.Prop, "starts"), "1"), 10, 64)
	again := rawjson.Object{}.Raw(step.Prop, rawjson.Object{}.Int("starts", starts+1).Nullable("claim", s.spec.Claim))
	err = s.t.Record(s.by, record.Pair{Ops: []envelope.Op{record.Update(had.ID, again)}})
	if err != nil {
		return had, err
	}
	return had, s.goLive()
}

// begin records the start of an attempt, and in a fork its end too if the source has that.
func (s *starting) begin(id ID) (StepRecord, error) {
	past, err := s.recorded()
	if err != nil {
		return StepRecord{}, err
	}
	s.want.ID = id
	err = s.create(past != nil)
	if err != nil {
		return StepRecord{}, err
	}
	if past != nil {
		return s.finishStep(s.t, id, *past)
	}
	return s.want, s.goLive()
}

func (s *starting) create(replayed bool) error {
	d := s.draft()
	own := rawjson.Object{}.Text("key", s.spec.Key)
	if s.spec.Patch != "" {
		own = own.Text("patch", string(s.spec.Patch))
	}
	if s.spec.Claim != "" && !replayed {
		own = own.Text("claim", s.spec.Claim)
	}
	body, files := s.ledger.bodies.Make(s.t.Graph, s.want.Kind, step.Input, s.want.Input)
	body.Redacted = s.redacted
	props, err := withInput(s.t, d.props.Raw(step.Prop, own), body)
	if err != nil {
		return cmp.Or(d.err, err)
	}
	d.props, d.vetted[0], d.files = props, props, files
	d.use(s.by)
	if len(files) > 0 {
		d.attach(bodyArtifacts(step.Input, files))
	}
	return d.stage(s.t, s.by)
}

func (s *starting) draft() *draft {
	summary := s.spec.Key + ": " + step.Summary(s.want.Input)
	switch s.want.Kind {
	case fold.KindModelCall:
		d := s.callDraft("model", fold.KindModelCall, s.want.ID, s.want.Name, nil)
		d.text("prompt_summary", summary)
		d.output("", false)
		return d
	case fold.KindToolCall:
		d := s.callDraft("tool", fold.KindToolCall, s.want.ID, s.want.Name, nil)
		d.text("input_summary", summary)
		d.output("", false)
		d.raw("success", nil)
		return d
	}
	d := evalDraft(evalStarted, Eval{ID: s.want.ID, Patch: s.spec.Patch, Command: s.want.Name, Status: Started})
	d.text("run_id", string(s.by.Run))
	return d
}

// withInput scans some props, and adds a body to them. The body's value was
// scanned whole, and its edits are not: they can split a secret, or look like one.
func withInput(t *write.Tx, props []byte, body step.Body) ([]byte, error) {
	props, err := rawjson.Strict(props, record.MaxDepth-record.OpLevel)
	if err != nil {
		return nil, fmt.Errorf("%w step: %w", ErrInvalid, err)
	}
	props, err = t.Guard().JSON(props)
	if err != nil {
		return nil, err
	}
	return rawjson.Merge(props, rawjson.Object{}.Raw(step.Prop, rawjson.Object{}.Raw(string(step.Input), body.JSON()))), nil
}

// bodyArtifacts points to the file of a large body, so that it is kept like any other content.
func bodyArtifacts(side step.Side, files []storeapi.File) []Artifact {
	artifacts := make([]Artifact, len(files))
	for i, file := range files {
		artifacts[i].Kind = "step." + string(side)
		record.PointAt(&artifacts[i], file.Data)
	}
	return artifacts
}
