package ingest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

// This file tells what the user wanted, from prompts that may say little.

// Words returns what the user said in a task, as far as it is recorded.
func Words(task fold.Node) string { return cmp.Or(task.Summary(), task.Title()) }

// Earlier returns the prompts of the conversation that came before a task, the latest first.
func Earlier(g *fold.Graph, task ledger.ID) []ledger.ID {
	all := []ledger.ID{task}
	prefix := fold.KindTask + "_" + ConversationOf(task)
	for n := 1; ; n++ {
		run := numbered(ledger.ID("run_"+ConversationOf(task)), n)
		if _, exists := g.Run(run); !exists {
			break
		}
		for id := range g.Made(run) {
			if strings.HasPrefix(string(id), prefix) {
				all = append(all, id)
			}
		}
	}
	all = inOrder(g, all)
	earlier := all[:slices.Index(all, task)]
	slices.Reverse(earlier)
	return earlier
}

// Request returns the task that says what the user wanted. That is the task itself,
// unless it is a bare "yes" or "continue": then it is the last one before it that says more.
func Request(g *fold.Graph, id ledger.ID) fold.Node {
	task, _ := g.Node(id)
	if !isBare(Words(task)) {
		return task
	}
	for _, id := range Earlier(g, id) {
		if earlier, _ := g.Node(id); !isBare(Words(earlier)) {
			return earlier
		}
	}
	return task
}

// assent lists the words of a prompt that only agrees, picks an option or urges on.
const assent = "y ye yes yeah yea yep yup ya yah sure ok okay k kk alright right correct exactly agreed agree approved approve confirm confirmed lgtm " +
	"good great perfect fine cool nice sounds looks makes sense thanks thank you please pls plz go ahead on for with proceed continue resume carry keep going " +
	"do does did it its that this these those them both all everything let lets s us we i ll can could should would like to the a b c an and then now so too also " +
	"just try again retry next first second third last one two three option options approach step plan fix fixes apply implement make change changes start " +
	"finish of your recommendation recommendations suggestion suggestions follow through is idea done from where left off way " +
	"ja jo bitte weiter mach leg los passt oui ouais vas continuer si sí dale vale adelante continúa sim pode да давай продолжай tak 是 是的 好 好的 可以 行 继续 繼續 请继续 はい お願いします 続けて 네 계속"

func isBare(prompt string) bool {
	words := strings.FieldsFunc(strings.ToLower(prompt), func(r rune) bool { return !unicode.IsLetter(r) })
	return len(words) <= 10 && !slices.ContainsFunc(words, func(word string) bool { return !among(word, assent) })
}

// IsTerse reports a prompt that is too short to be sure of making sense alone, such as "push it".
func IsTerse(prompt string) bool { return utf8.RuneCountInString(prompt) < 24 }

// titleOf words a request in one line. A plan that is handed over whole is known by its heading.
func titleOf(request fold.Node) string {
	first, rest, _ := strings.Cut(Words(request), "\n")
	heading, isHeading := strings.CutPrefix(strings.TrimSpace(rest), "# ")
	if isHeading && strings.HasSuffix(strings.TrimSpace(first), ":") {
		heading, _, _ = strings.Cut(heading, "\n")
		return title(heading)
	}
	return request.Title()
}

var sentenceEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[.!:]\s+|[\n。]`) })

// explain adds to a terse title the agent's last full sentence before its first edit, or else the first of its answer.
func explain(name, said, answer string) string {
	if !IsTerse(name) {
		return name
	}
	sentences := sentenceEnd().Split(said, -1)
	slices.Reverse(sentences)
	for _, sentence := range append(sentences, sentenceEnd().Split(answer, -1)...) {
		sentence = strings.Trim(strings.ReplaceAll(sentence, "**", ""), "-#.: ")
		if len(sentence) >= 30 && !strings.HasPrefix(sentence, "|") { // a row of a table
			return title(name + " — " + sentence)
		}
	}
	return name
}
