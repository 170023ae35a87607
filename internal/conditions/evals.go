package conditions

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Judges returns a patch's evals or decisions, newest first. Those that are
// stale, tombstoned or superseded do not count.
func Judges(g *fold.Graph, patch fold.ID, kind string) (nodes []fold.Node) {
	order := map[fold.ID]int{}
	for r := range g.Out(patch) {
		judges := r.Rel == fold.ValidatedBy
		if kind == fold.KindDecision {
			judges = IsVerdict(r.Rel)
		}
		if !judges || order[r.To] > 0 {
			continue
		}
		node, _ := g.Node(r.To)
		if node.Kind == kind && Counts(node) {
			origin, _ := g.Origin(node.ID)
			nodes, order[node.ID] = append(nodes, node), origin.Seq
		}
	}
	slices.Reverse(nodes)
	slices.SortStableFunc(nodes, func(a, b fold.Node) int { return order[b.ID] - order[a.ID] })
	return nodes
}

// IsVerdict reports whether a relation is one that joins a patch to a decision on it.
func IsVerdict(rel string) bool {
	return rel == fold.ApprovedBy || rel == fold.RejectedBy || rel == fold.References
}

// Counts reports whether an eval or a decision still stands.
func Counts(node fold.Node) bool {
	return !node.Stale && !node.Tombstoned && node.Status() != fold.Superseded
}

// TestResult returns what an eval shows of one test: the result under
// metadata.tests, or else the eval's own if its command names the test.
func TestResult(eval fold.Node, test string) (result fold.Status, known bool) {
	status := eval.Status()
	if listed := eval.Text("metadata", "tests", test); listed != "" {
		status = fold.Status(listed)
	} else if !hasWord(eval.Text("command"), test) {
		return "", false
	}
	for _, result := range [...]fold.Status{fold.Passed, fold.Failed} {
		if plain.SameWord(status, result) {
			return result, true
		}
	}
	return "", false
}

func hasWord(text, word string) bool {
	inWord := func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; word != ""; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		from += i
		if !inWord(utf8.DecodeLastRuneInString(text[:from])) && !inWord(utf8.DecodeRuneInString(text[from+len(word):])) {
			return true
		}
	}
	return false
}

// Score returns an eval's own score, if it has one.
func Score(eval fold.Node) (value float64, known bool) {
	value, err := strconv.ParseFloat(string(rawjson.Member(eval.Props, "score")), 64)
	return value, err == nil
}

// Metric returns a number that an eval measured: the metadata's key of that
// name, or the score if the metric is called score or metadata.metric names it.
func Metric(eval fold.Node, metric string) (value float64, known bool) {
	text := rawjson.Member(eval.Metadata(), metric)
	if text == nil && (metric == "score" || eval.Text("metadata", "metric") == metric) {
		text = rawjson.Member(eval.Props, "score")
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return value, err == nil
}
