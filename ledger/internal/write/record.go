package write

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/policy"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Record checks a pair and stages it. Every event that foldlog records passes here.
func (t *Tx) Record(by record.Author, p record.Pair) error {
	if by.Trigger != "" { // a behavior's record
		if record.Finished(t.Graph, by.Run) {
			by.Run = ""
		}
		if p.Kind == "" { // ops may not be caused by ops
			p.Kind, p.Payload = "behavior.applied", rawjson.Object{}.Text("behavior", by.Actor.ID)
		}
	}
	guard := t.Guard()
	if err := cmp.Or(by.Actor.Validate(), t.Rules().Usable(), guard.Name("the actor", by.Actor.ID), p.Sanitise(guard)); err != nil {
		return err
	}
	if p.Repeats(t.Graph) {
		t.RelyOnLog()
		return t.putContent(p.Files)
	}
	cause, err := p.Cause(t.Graph, by)
	if err != nil {
		return err
	}
	trial, err := t.Judge().Try(t.Ctx, t.Writer, by, p)
	if err != nil {
		return t.markConflicted(by, err)
	}
	p.Ops = trial.Ops
	if !p.Bookkeeping && p.Kind != envelope.RunFinished {
		var h gate.Hold
		if err := trial.Decide(&h, by.Actor, trial.Actions); err != nil {
			return err
		}
		useApproval, err := t.approval(by, h, trial.Content)
		if err != nil {
			return err
		}
		p.Ops = append(p.Ops, useApproval...)
	}
	lines, err := p.Encode(by, cause)
	if err != nil {
		return err
	}
	if trial.NeedsOwnPack {
		if err := t.declareOwnPack(); err != nil {
			return err
		}
	}
	if err := t.putContent(p.Files); err != nil {
		return err
	}
	return t.stage(lines)
}

// markConflicted leaves a patch Conflicted, if that is why a record was refused. It returns the refusal.
func (t *Tx) markConflicted(by record.Author, refusal error) error {
	conflict, ok := errors.AsType[*gate.ConflictError](refusal)
	if !ok {
		return refusal
	}
	patch, exists := t.Graph.Node(conflict.Patch)
	if !exists {
		return fmt.Errorf("%w: patch %q cannot be recorded as Promoted: %s", eventlog.ErrConflict, conflict.Patch, conflict.Reason)
	}
	p := record.StatusChange(t.Graph, patch, fold.Conflicted, conflict.Reason)
	p.Bookkeeping = true
	return errors.Join(refusal, t.Record(by, p))
}

// putContent stores attached content, ahead of the record that points to it.
func (t *Tx) putContent(files []storeapi.File) error {
	for _, f := range files {
		if t.content == nil {
			return fmt.Errorf("%w: this store keeps no attached content, so it would be lost; "+
				"attach a URI instead, or implement eventlog.ContentReader and eventlog.ContentWriter", eventlog.ErrInvalid)
		}
		if err := t.content.Put(f.Path, f.Data); err != nil {
			return err
		}
	}
	return nil
}

// AppendFacts scans facts, puts them to the gates, and appends all of them or none.
func (t *Tx) AppendFacts(by record.Author, end eventlog.Cursor, facts []json.RawMessage) error {
	if _, err := new(record.Pair).Cause(t.Graph, by); err != nil {
		return err
	}
	var lines []byte
	for _, fact := range facts {
		line, err := t.sanitiseFact(fact)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	if len(lines) > 0 {
		if err := cmp.Or(t.Rules().Usable(), by.Actor.Validate()); err != nil {
			return err
		}
		change := []gate.Action{{Name: policy.ChangeMemory, Path: string(eventlog.Facts)}}
		if err := t.Admit(by, gate.Hold{}, change, func() []byte { return gate.FactsContent(lines) }); err != nil {
			return err
		}
	}
	_, err := t.Append(t.Ctx, eventlog.Facts, end, lines)
	t.wrote = t.wrote || err == nil
	return err
}

func (t *Tx) sanitiseFact(fact []byte) ([]byte, error) {
	if len(fact) > record.MaxEventBytes {
		return nil, record.TooLarge(len(fact))
	}
	line, err := rawjson.Strict(fact, record.MaxDepth)
	if err != nil {
		return nil, fmt.Errorf("%w fact: %w", eventlog.ErrInvalid, err)
	}
	if !rawjson.IsObject(line) {
		return nil, fmt.Errorf("%w fact: it must be a JSON object", eventlog.ErrInvalid)
	}
	guard := t.Guard()
	guard.Personal, guard.Contacts = true, t.Rules().RefusedContacts()
	return guard.JSON(line)
}
