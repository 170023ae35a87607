package main

import (
	"database/sql"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

var locomo = flag.String("locomo", "", "a `folder` of LoCoMo's conversations, one JSON file each, for the ranking rows")

// realQuestions are model-labelled: each line has a line number in the first 478
// facts of github.com/yologdev/yoyo-gasp, and a question that this fact answers.
//
//go:embed questions.tsv
var realQuestions string

type note struct {
	title, text string
	time        time.Time
}

// quiz is a memory and questions about it.
type quiz struct {
	notes     []note
	questions []question
}

type question struct {
	text    string
	answers []int // places among the notes
}

// ranking compares recall with plain FTS5 at its best: terms joined by OR, Porter stems, and no stop words.
func (b *bench) ranking() {
	if *locomo != "" {
		var turns, shuffled, observations []quiz
		for _, file := range must(filepath.Glob(filepath.Join(*locomo, "*.json"))) {
			t, o := conversation(gjson.ParseBytes(must(os.ReadFile(file))))
			turns, shuffled, observations = append(turns, t), append(shuffled, t.shuffled(b.seed)), append(observations, o)
		}
		b.compare("LoCoMo, a fact a turn", turns)
		b.compare("LoCoMo, a fact a turn, in the half that no weight was chosen on", turns[len(turns)/2:])
		b.compare("LoCoMo, the turns shuffled", shuffled)
		b.compare("LoCoMo, a fact an observation", observations)
	}
	if facts, err := os.ReadFile(filepath.Join(b.real, string(eventlog.Facts))); err == nil && b.real != "" {
		b.compare("the live agent's facts", []quiz{realQuiz(string(facts))})
	}
}

// unanswerable is LoCoMo's category of questions that rest on a false premise.
const unanswerable = 5

func conversation(c gjson.Result) (turns, observations quiz) {
	turnID := regexp.MustCompile(`D\d+:\d+`)
	places := [2]map[string][]int{{}, {}}
	for n := 1; c.Get(fmt.Sprint("session_", n)).Exists(); n++ {
		held := must(time.Parse("3:04 pm on 2 January, 2006", c.Get(fmt.Sprint("session_", n, "_date_time")).Str))
		for _, turn := range c.Get(fmt.Sprint("session_", n)).Array() {
			places[0][turn.Get("dia_id").Str] = []int{len(turns.notes)}
			turns.notes = append(turns.notes, note{text: turn.Get("speaker").Str + ": " + turn.Get("text").Str, time: held})
		}
		for _, o := range c.Get(fmt.Sprint("session_", n, "_observation|@values|@flatten")).Array() {
			for _, id := range turnID.FindAllString(o.Get("1").Raw, -1) {
				places[1][id] = append(places[1][id], len(observations.notes))
			}
			observations.notes = append(observations.notes, note{text: o.Get("0").Str, time: held})
		}
	}
	for i, z := range [...]*quiz{&turns, &observations} {
		for _, qa := range c.Get("qa").Array() {
			var answers []int
			for _, id := range turnID.FindAllString(qa.Get("evidence").Raw, -1) {
				answers = append(answers, places[i][id]...)
			}
			slices.Sort(answers)
			if len(answers) > 0 && qa.Get("category").Int() != unanswerable {
				z.questions = append(z.questions, question{qa.Get("question").Str, slices.Compact(answers)})
			}
		}
	}
	return turns, observations
}

// shuffled is the same quiz with nothing to be learned from the order of its notes.
func (z quiz) shuffled(seed uint64) quiz {
	order, out := rand.New(rand.NewPCG(seed, 0)).Perm(len(z.notes)), quiz{notes: make([]note, len(z.notes))}
	for i, n := range z.notes {
		out.notes[order[i]] = n
	}
	for _, q := range z.questions {
		moved := question{text: q.text}
		for _, answer := range q.answers {
			moved.answers = append(moved.answers, order[answer])
		}
		out.questions = append(out.questions, moved)
	}
	return out
}

func realQuiz(facts string) (z quiz) {
	for line := range strings.Lines(facts) {
		f := gjson.Parse(line)
		text := strings.TrimSpace(f.Get("text").Str + f.Get("context").Str + "\n\n" + f.Get("takeaway").Str)
		written := time.UnixMilli(f.Get("ts_ms").Int())
		if older := f.Get("ts").Time(); !older.IsZero() {
			written = older
		}
		z.notes = append(z.notes, note{f.Get("title").Str, text, written})
	}
	for line := range strings.Lines(realQuestions) {
		number, text, _ := strings.Cut(line, "\t")
		z.questions = append(z.questions, question{text, []int{must(strconv.Atoi(number)) - 1}})
	}
	return z
}

func (b *bench) compare(name string, quizzes []quiz) {
	var recall, reciprocal [2]float64
	asked := 0.0
	for _, z := range quizzes {
		asked += float64(len(z.questions))
		for side, found := range [...][][]int{b.ourAnswers(z), plainAnswers(z)} {
			for i, q := range z.questions {
				right := func(place int) bool { return slices.Contains(q.answers, place) }
				if rank := slices.IndexFunc(found[i], right); rank >= 0 {
					reciprocal[side] += 1 / float64(rank+1)
				}
				recall[side] += float64(len(found[i])-len(slices.DeleteFunc(found[i], right))) / float64(len(q.answers))
			}
		}
	}
	for i, score := range [...][2]float64{recall, reciprocal} {
		what := fmt.Sprintf("Ranking of %s (%.0f questions): %s in the top five", name, asked, [...]string{"recall", "reciprocal rank"}[i])
		row(what, fmt.Sprintf("%.3f", score[0]/asked), fmt.Sprintf("plain FTS5 %.3f", score[1]/asked), score[0]/score[1], atLeast(1))
	}
}

func (b *bench) ourAnswers(z quiz) (found [][]int) {
	l := must(ledger.New(b.ctx, eventlog.NewMemory(), ledger.Options{}))
	defer l.Close()
	check(l.AppendFacts(b.ctx, func(eventlog.Reader) (start eventlog.Cursor, lines []json.RawMessage, _ error) {
		for i, n := range z.notes {
			lines = append(lines, json.RawMessage(rawjson.Object{}.Text("id", strconv.Itoa(i)).Int("ts_ms", n.time.UnixMilli()).Text("title", n.title).Text("text", n.text)))
		}
		return start, lines, nil
	}))
	m := memory.Open(l)
	defer m.Close()
	for _, q := range z.questions {
		var places []int
		for _, hit := range must(m.Recall(b.ctx, memory.Query{Text: q.text})) {
			places = append(places, must(strconv.Atoi(hit.ID)))
		}
		found = append(found, places)
	}
	return found
}

// baselineStopWords is the baseline's own list, so that its score stays put when recall's handling of words changes.
var baselineStopWords = strings.Fields(`a about above after again against all also although am among an and another any are as at be
	because been before being below between both but by can cannot could did do does doing down during each either ever every for from
	had has have having he her here hers herself him himself his how i if in into is it its itself just many may me might mine more most
	much must my myself no nor not now of off on once only onto or other our ours ourselves out over own same shall she should so some
	such than that the their theirs them themselves then there these they this those though through to too toward towards under until up
	upon us very was we were what when where whether which while who whom whose why will with within without would you your yours
	yourself yourselves`)

func plainAnswers(z quiz) (found [][]int) {
	db := must(sql.Open("sqlite", ":memory:"))
	defer db.Close()
	db.SetMaxOpenConns(1)
	must(db.Exec("CREATE VIRTUAL TABLE notes USING fts5(title, text, tokenize='porter unicode61')"))
	for i, n := range z.notes {
		must(db.Exec("INSERT INTO notes(rowid, title, text) VALUES (?, ?, ?)", i, n.title, n.text))
	}
	word := regexp.MustCompile(`([\pL\pN]+)(?:['’]\pL+)?`)
	for _, q := range z.questions {
		terms := []string{`""`}
		for _, match := range word.FindAllStringSubmatch(strings.ToLower(q.text), -1) {
			term := `"` + match[1] + `"`
			if !slices.Contains(baselineStopWords, match[1]) && !slices.Contains(terms, term) {
				terms = append(terms, term)
			}
		}
		var list []byte
		var places []int
		check(db.QueryRow("SELECT json_group_array(rowid) FROM (SELECT rowid FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 5)", strings.Join(terms, " OR ")).Scan(&list))
		check(json.Unmarshal(list, &places))
		found = append(found, places)
	}
	return found
}
