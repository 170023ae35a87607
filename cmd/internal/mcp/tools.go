package mcp

import (
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/foldlog/foldlog/cmd/internal/service"
)

// addTools lists what a model gets. A tool for one more operation is one more call of addOperations.
func (s *server) addTools() {
	addShaped(s, reads("context", "Get your bearings",
		"Get a briefing from your memory: who you are, your skills, open goals and runs, recent outcomes, what was rejected and why, "+
			"and the newest facts. Call it at the start of a conversation, and after it has been compacted."), s.take("context"), brief)
	addPaged(s, reads("search", "Search past work",
		"Search past work by its words: goals, tasks, failures, hypotheses, patches, evals, decisions and runs. "+
			"Call it before you try a fix, to see whether it was tried before, and give an id to lineage to learn how that went. "+
			"For remembered facts, use recall."), s.take("search"), search)
	addPaged(s, reads("list", "List past work",
		"List what is recorded by kind and status, newest first, such as open tasks, rejected patches or pending approval requests."), s.take("list"), list)
	s.addOperations(reads("lineage", "Explain why",
		"Explain why something exists and how it went: for a patch, the failure and the goal behind it, its evals, the decision and its reason. "+
			"It takes the id of anything recorded, a run or a fact included."), s.take("lineage"))
	s.addOperations(reads("why", "Explain a line of code",
		"Explain why a line of the project's code exists: the request behind it, what was said, tried and checked. "+
			"Call it before you change or remove code whose purpose you do not see."), s.take("why"))
	s.addOperations(reads("blame", "Explain a file",
		"List a file's ranges of lines, each with the request that it was written for. A range with a dash has no recorded author."), s.take("blame"))
	s.addOperations(reads("query", "Query past work in SQL",
		"Count, group and join what is recorded, in read-only SQLite, when search and list cannot answer. The tables are "+
			"nodes, edges, runs, patches, evals, decisions, failures, calls, facts and events. Call it with schema first, for their columns."), s.take("query"))
	addShaped(s, reads("show", "Show one record in full",
		"Show one record or fact as JSON, with nothing cut. Use it when another tool ended a text with … and you need the rest."), s.take("show"), show)

	addPaged(s, reads("recall", "Recall facts",
		"Search the facts that you remembered in earlier conversations: lessons, references, decisions and preferences. "+
			"Call it before you start on a topic. It matches words and their stems, not meanings, so try other words if nothing comes. "+
			"For what was tried and how it went, use search."), s.take("recall"), recall)
	remember := writes("remember", "Remember a fact",
		"Store one fact that a later conversation would need and could not cheaply find again: a lesson, a constraint, a preference of the user's. "+
			"Write it to stand alone, with the words that you would search for. It is kept for ever, so never a secret. "+
			"To correct a fact, give its id as supersedes. Returns its id.")
	remember.Annotations.IdempotentHint = true
	s.addOperations(remember, s.take("remember"))
	s.addOperations(writes("forget", "Withdraw a fact",
		"Withdraw a fact that no longer holds, so that recall and context leave it out. Its text stays in history. "+
			"To replace it with a true one, use remember with supersedes."), s.take("forget"))

	s.addOperations(writes("start_run", "Start a run",
		"Start a run: one piece of work, such as a fix or an investigation. What you record and remember then belongs to it, "+
			"until finish_run. Returns its id. Do not start one if hooks already keep a run for this conversation."), s.take("run-start"))
	const always = "Call it however the work ended: the next conversation reads the outcome."
	finishing := "Finish a run that you started. " + always
	if s.commits {
		finishing = "Finish a run that you started, and commit all that it recorded. " + always + " Returns the commit."
	}
	s.addOperations(writes("finish_run", "Finish a run", finishing), s.take("run-finish"))
	s.addOperations(writes("record", "Record a step of work",
		"Record a step of your work, so that a later conversation can ask why. Returns its id, for linking the next step to it. "+
			"The usual chain: a failure blocks a goal, a hypothesis explains it, a patch addresses it, an eval tests the patch, "+
			"a decision judges it, and update sets the patch to promoted or rejected. Record an eval only for a command that was really run. "+
			"For knowledge that holds beyond this work, use remember."), s.takeAll((*service.Operation).IsRecord)...)
	s.addOperations(writes("update", "Change what is recorded",
		"Change something that is recorded; its history stays. Use set_status to close a task or a goal, or to settle a patch. "+
			"A patch can be promoted once its latest eval passed and its latest decision approved it. When you reject one, give the reason."),
		s.takeAll(func(op *service.Operation) bool { return !op.Reads })...)
}

// takeAll returns those of the operations that are open to a model, and have no tool yet, which pass a test.
func (s *server) takeAll(passes func(*service.Operation) bool) (taken []*service.Operation) {
	s.left = slices.DeleteFunc(s.left, func(op *service.Operation) bool {
		if passes(op) {
			taken = append(taken, op)
		}
		return passes(op)
	})
	return taken
}

func (s *server) take(name string) *service.Operation {
	return s.takeAll(func(op *service.Operation) bool { return op.Name() == name })[0]
}

// reads describes a tool that changes nothing.
func reads(name, title, description string) *sdk.Tool {
	tool := writes(name, title, description)
	tool.Annotations.ReadOnlyHint, tool.Annotations.IdempotentHint = true, true
	return tool
}

// writes describes a tool that appends. None destroys anything: history stays.
func writes(name, title, description string) *sdk.Tool {
	return &sdk.Tool{Name: name, Title: title, Description: description, Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}}
}
