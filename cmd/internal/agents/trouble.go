package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/plain"
)

// Trouble is something that went wrong in a hook, which has no one to tell.
type Trouble struct {
	TimeMS  int64  `json:"ts_ms"`
	Hook    string `json:"hook"` // the agent and its event
	Message string `json:"message"`
}

const (
	// TroubleShownFor is how long trouble is shown for.
	TroubleShownFor = 7 * 24 * time.Hour
	maxTroubleBytes = 64 << 10
)

// TroubleFile returns where trouble is noted, given a repo's local folder.
func TroubleFile(local string) string { return filepath.Join(local, "hook-trouble.jsonl") }

// NoteTrouble adds to the trouble in a file, and forgets the older half of one that has grown large.
func NoteTrouble(file, hook, message string) error {
	line, err := json.Marshal(Trouble{TimeMS: time.Now().UnixMilli(), Hook: plain.Clip(hook, 60), Message: plain.Clip(steps.Redact(message), 500)})
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o777)); err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if old, _ := os.ReadFile(file); len(old) > maxTroubleBytes {
		_, newer, _ := bytes.Cut(old[len(old)/2:], []byte("\n"))
		line, flags = append(newer, line...), flags|os.O_TRUNC
	}
	f, err := os.OpenFile(file, flags, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(append(line, '\n'))
	return errors.Join(err, f.Close())
}

// RecentTrouble returns the trouble that is still remembered, oldest first.
func RecentTrouble(file string) (recent []Trouble) {
	data, _ := os.ReadFile(file)
	for line := range bytes.Lines(data) {
		var t Trouble
		if json.Unmarshal(line, &t) == nil && time.Since(time.UnixMilli(t.TimeMS)) < TroubleShownFor {
			recent = append(recent, t)
		}
	}
	return recent
}
