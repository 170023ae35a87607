package service

import (
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/agents"
)

// Topic is a heading of the help, with its operations.
type Topic struct {
	Title      string
	Operations []*Operation
}

// The topics that the command line adds commands of its own to.
const (
	TopicRead   = "Read:"
	TopicAgents = "Plug into an agent:"
)

// Topics lists every operation, in the order of the help.
func Topics() []Topic {
	return []Topic{
		{"Start here:", slices.Concat([]*Operation{Describe(runDemo{})}, setUps(), []*Operation{
			Describe(explainLine{}),
			Describe(initRepo{}),
			Describe(startRun{}),
			Describe(finishRun{}),
			Describe(recordGoal{}),
			Describe(recordTask{}),
			Describe(recordObservation{}),
			Describe(recordFailure{}),
			Describe(recordHypothesis{}),
			Describe(recordPatch{}),
			Describe(recordEval{}),
			Describe(recordDecision{}),
			Describe(recordModelCall{}),
			Describe(recordToolCall{}),
			Describe(startStep{}),
			Describe(finishStep{}),
			Describe(recordFrame{}),
			Describe(recordSnapshot{}),
			Describe(recordNode{}),
			Describe(recordEvent{}),
			Describe(recordOps{}),
			Describe(Lineage{}),
			Describe(status{}),
		})},
		{"Change what is recorded:", []*Operation{
			Describe(setStatus{}),
			Describe(revert{}),
			Describe(link{}),
			Describe(unlink{}),
			Describe(attach{}),
			Describe(pin{}),
			Describe(markStale{}),
			Describe(tombstone{}),
			Describe(runEval{}),
			Describe(runStep{}),
			Describe(commitRecords{}),
		}},
		{TopicRead, []*Operation{
			Describe(blame{}),
			Describe(impact{}),
			Describe(Show{}),
			Describe(readArtifact{}),
			Describe(List{}),
			Describe(listRuns{}),
			Describe(ListSteps{}),
			Describe(listEvents{}),
			Describe(wholeGraph{}),
			Describe(Stats{}),
			Describe(Report{}),
			Describe(runQuery{}),
		}},
		{"Memory:", []*Operation{
			Describe(remember{}),
			Describe(Recall{}),
			Describe(Search{}),
			Describe(forget{}),
			Describe(ListFacts{}),
			Describe(ShowFact{}),
			Describe(tagFact{}),
			Describe(setEntity{}),
			Describe(ShowEntity{}),
			Describe(ListEntities{}),
			Describe(mergeEntities{}),
			Describe(relate{}),
			Describe(exportMarkdown{}),
		}},
		{"Gates and state:", []*Operation{
			Describe(Approvals{}),
			Describe(approve{}),
			Describe(reject{}),
			Describe(GetState{}),
			Describe(setState{}),
			Describe(listState{}),
			Describe(stateHistory{}),
		}},
		{TopicAgents, append(hooksAndImports(),
			Describe(importOTLP{}),
			Describe(importKB{}),
			Describe(importPerstate{}),
			Describe(importMCPMemory{}),
			Describe(Context{}),
		)},
		{"Many machines, many branches:", []*Operation{
			Describe(restore{}),
			Describe(syncRepo{}),
			Describe(fork{}),
			Describe(switchBranch{}),
			Describe(Branches{}),
			Describe(diff{}),
			Describe(merge{}),
			Describe(loadStore{}),
			Describe(publishStore{}),
			Describe(catShared{}),
		}},
		{"Look after the repo:", []*Operation{
			Describe(check{}),
			Describe(repair{}),
			Describe(writeSnapshot{}),
			Describe(enableSegments{}),
			Describe(updateIdentity{}),
			Describe(prune{}),
			Describe(purge{}),
		}},
	}
}

func setUps() (ops []*Operation) {
	for _, agent := range agents.All {
		ops = append(ops, Describe(setup{agent: agent}))
	}
	return ops
}

func hooksAndImports() (ops []*Operation) {
	for _, agent := range agents.All {
		ops = append(ops, Describe(hook{agent}))
		if reader, reads := agent.(agents.Reader); reads {
			ops = append(ops, Describe(importTranscripts{agent: reader}))
		}
	}
	return ops
}

// Operations lists those that are open to a caller.
func Operations(caller Caller) (ops []*Operation) {
	for _, topic := range Topics() {
		for _, op := range topic.Operations {
			if caller <= op.Caller {
				ops = append(ops, op)
			}
		}
	}
	return ops
}
