package ingest

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
)

// maxCatchUpBytes bounds what a hook reads of a transcript, from its end.
const maxCatchUpBytes = 32 << 20

// readTurn returns what the transcripts have gained since the last prompt, and where that prompt began.
// No hook reports a reply, a refused call or words typed in mid-turn, and some give no exit code.
func (c *conversation) readTurn(g *fold.Graph, d steps.Delivery) (found []steps.Step, offset int64, err error) {
	c.recall(g)
	task, _ := g.Node(c.task())
	offset, err = strconv.ParseInt(task.Text("metadata", "transcript_offset"), 10, 64)
	if err != nil || d.TranscriptSize <= offset || c.source.Read == nil { // no hook saw the turn begin, or the agent keeps no transcript
		return nil, 0, nil
	}
	found, err = c.readPart(d.Transcript, offset, d.TranscriptSize, d.Setting)
	found = c.sinceOwnPrompt(g, found)
	began, _ := g.Origin(task.ID)
	for _, file := range c.source.Subagents(d.Transcript) {
		info, absent := os.Stat(file)
		if absent != nil || info.ModTime().Before(began.Time().Add(-time.Second)) { // a file's clock is coarse
			continue
		}
		aside, failure := c.readPart(file, 0, info.Size(), d.Setting)
		found, err = weave(found, aside), errors.Join(err, failure)
	}
	return slices.DeleteFunc(found, func(step steps.Step) bool {
		return step.Kind != steps.Call && step.Kind != steps.Reply && !step.Steers
	}), offset, err
}

func (c *conversation) readPart(path string, from, to int64, setting steps.Setting) (found []steps.Step, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	from = max(from, to-maxCatchUpBytes)
	err = c.source.Read(io.NewSectionReader(file, from, to-from), setting, func(step steps.Step) error {
		if step.Session == c.session {
			found = append(found, step)
		}
		return nil
	})
	return found, err
}

// sinceOwnPrompt drops what stands before the turn's prompt. A fork's transcript gains its parent's history only after that prompt's hook.
func (c *conversation) sinceOwnPrompt(g *fold.Graph, all []steps.Step) []steps.Step {
	answered := false
	for i, step := range slices.Backward(all) {
		answered = answered || step.Kind == steps.Reply
		if step.Kind != steps.Prompt || step.Steers {
			continue
		}
		if _, own := g.Kind(nodeID(c.key, step)); own && (answered || !c.beginsWithOwnWork(g, all)) {
			return all[i:]
		}
	}
	return all
}

// beginsWithOwnWork reports whether the steps start within this conversation: with a reply, or with one of its own prompts.
func (c *conversation) beginsWithOwnWork(g *fold.Graph, all []steps.Step) bool {
	first := all[slices.IndexFunc(all, func(step steps.Step) bool { return step.Kind == steps.Prompt || step.Kind == steps.Reply })]
	_, own := g.Kind(nodeID(c.key, first))
	return own || first.Kind == steps.Reply
}

// weave joins two lists of steps by time, and keeps the order within each.
func weave(main, aside []steps.Step) (all []steps.Step) {
	for _, step := range main {
		for len(aside) > 0 && aside[0].Time.Before(step.Time) {
			all, aside = append(all, aside[0]), aside[1:]
		}
		all = append(all, step)
	}
	return append(all, aside...)
}
