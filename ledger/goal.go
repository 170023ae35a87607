package ledger

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Goal is something that the agent wants.
type Goal struct {
	ID             ID
	Title, Summary string
	Status         Status // Open by default
	Owner          Actor  // the recorder's actor by default
	Metadata       json.RawMessage
}

// RecordGoal records a goal.
func (r Recorder) RecordGoal(ctx context.Context, goal Goal) (ID, error) {
	d := newDraft("goal.created", fold.KindGoal, goal.ID)
	d.titled(goal.Title, goal.Summary)
	d.status(cmp.Or(goal.Status, fold.Open))
	owner := cmp.Or(goal.Owner, r.by.Actor)
	d.err = cmp.Or(d.err, owner.Validate())
	d.raw("owner", record.ActorJSON(owner))
	d.metadata(goal.Metadata)
	return r.create(ctx, d)
}

// Task is a piece of work.
type Task struct {
	ID             ID
	Title, Summary string
	Status         Status // Open by default
	Goal           ID     // the goal that it serves
	Metadata       json.RawMessage
}

// RecordTask records a task.
func (r Recorder) RecordTask(ctx context.Context, task Task) (ID, error) {
	d := newDraft("task.created", fold.KindTask, task.ID)
	d.titled(task.Title, task.Summary)
	d.status(cmp.Or(task.Status, fold.Open))
	d.metadata(task.Metadata)
	d.payload = d.payload.Nullable("goal", string(task.Goal)).Raw("created_by", record.ActorJSON(r.by.Actor))
	d.to(fold.Serves, task.Goal, fold.KindGoal)
	return r.create(ctx, d)
}

// Frame groups related work.
type Frame struct {
	ID             ID
	Title, Summary string
	Parent         ID // the frame that contains it
	Metadata       json.RawMessage
}

// RecordFrame records a frame.
func (r Recorder) RecordFrame(ctx context.Context, frame Frame) (ID, error) {
	d := newDraft("frame.created", fold.KindFrame, frame.ID)
	d.titled(frame.Title, frame.Summary)
	d.metadata(frame.Metadata)
	d.payload = d.payload.Nullable("parent", string(frame.Parent))
	d.to(fold.ContainedInFrame, frame.Parent, fold.KindFrame)
	return r.create(ctx, d)
}
