package spans

import (
	"math"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// attributes answers with the first of several keys that is there.
type attributes struct{ pcommon.Map }

// text gives a list or a map as JSON, which is how most senders write them anyway.
func (a attributes) text(keys ...string) string {
	for _, key := range keys {
		if value, ok := a.Get(key); ok && value.AsString() != "" {
			return strings.ToValidUTF8(value.AsString(), "\ufffd")
		}
	}
	return ""
}

func (a attributes) number(keys ...string) *float64 {
	for _, key := range keys {
		n, err := strconv.ParseFloat(a.text(key), 64)
		if err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
			return &n
		}
	}
	return nil
}

// count is 0 for what cannot be a count.
func (a attributes) count(keys ...string) int64 {
	n := a.number(keys...)
	if n == nil || *n < 0 || *n > 1e11 {
		return 0
	}
	return int64(*n)
}

const evaluationEvent = "gen_ai.evaluation.result"

// score reads an evaluation whose keys start with a prefix.
func (a attributes) score(prefix string) steps.Score {
	return steps.Score{
		Name: a.text(prefix + "name"), Label: a.text(prefix+"score.label", prefix+"label"), Explanation: steps.Window(a.text(prefix + "explanation")),
		Value: a.number(prefix+"score.value", prefix+"score"), Error: a.text("error.type"),
	}
}

func timeOf(stamp pcommon.Timestamp) time.Time {
	if stamp == 0 {
		return time.Time{}
	}
	return stamp.AsTime()
}
