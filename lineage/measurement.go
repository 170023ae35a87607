package lineage

import (
	"cmp"
	"strconv"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// measurement is what an eval's props say of its score. Each part is raw JSON, or nil.
type measurement struct{ score, command, metric, better []byte }

func measurementIn(props []byte) (m measurement) {
	var metadata []byte
	for key, value := range rawjson.Members(props) {
		switch string(key) {
		case "score":
			m.score = value
		case "command":
			m.command = value
		case "metadata":
			metadata = value
		}
	}
	for key, value := range rawjson.Members(metadata) {
		switch string(key) {
		case "metric":
			m.metric = value
		case "better":
			m.better = value
		}
	}
	return m
}

func (m measurement) value() (score float64, known bool) {
	if m.score == nil || string(m.score) == "null" { // the usual case, in which ParseFloat would allocate an error
		return 0, false
	}
	score, err := strconv.ParseFloat(string(m.score), 64)
	return score, err == nil
}

// series returns the name of what was measured.
func (m measurement) series() string {
	if metric := textOf(m.metric); metric != "" {
		return metric + " (" + textOf(m.command) + ")"
	}
	return textOf(m.command)
}

func (m measurement) lowerIsBetter() bool {
	return m.better != nil && textOf(rawjson.Member(m.better, cmp.Or(textOf(m.metric), "score"))) == "lower"
}

// textOf is [fold.Node.Text] for a raw value.
func textOf(value []byte) string {
	switch {
	case value == nil:
		return ""
	case rawjson.IsString(value):
		return string(rawjson.View(value))
	}
	return fold.Node{Props: rawjson.Clean(value)}.Text()
}
