package viewer

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

const (
	contentLimit   = 256 << 10
	artifactsShown = 100
)

type artifact struct {
	Kind    string `json:"kind"`
	URI     string `json:"uri"`
	Summary string `json:"summary"`
	Stored  string `json:"stored"` // the hash, if the content is in the repo
}

// artifactsOf lists a node's newest artifacts. Its history counts them all.
func artifactsOf(node fold.Node) []artifact {
	list := []artifact{}
	for _, a := range node.Artifacts[max(0, len(node.Artifacts)-artifactsShown):] {
		shown := artifact{Kind: plain.Clip(a.Kind, titleLimit), URI: plain.Clip(a.URI, valueLimit), Summary: plain.Clip(a.Summary, proseLimit)}
		if a.URI == layout.Content(a.Hash) {
			shown.Stored = a.Hash
		}
		list = append(list, shown)
	}
	return list
}

// content is a stored file as the page shows it.
type content struct {
	Text string `json:"text"`
	Note string `json:"note"` // why Text is not the whole file
}

// bodiesOf names a step's input, and its output if it has one. The id is in hex, so that a name is no recorded text.
func bodiesOf(step ledger.StepRecord) []string {
	id := hex.EncodeToString([]byte(step.ID))
	if !step.Finished || step.Error != "" {
		return []string{"input-" + id}
	}
	return []string{"input-" + id, "output-" + id}
}

// isPartOfBody reports a prop that only says how a step's input or output is stored.
func isPartOfBody(p prop) bool {
	return strings.HasPrefix(p[0], "step.input.") || strings.HasPrefix(p[0], "step.output.")
}

// body shows a text as it is, and any other value as its JSON.
func (v *view) body(ctx context.Context, side string, id fold.ID) content {
	steps, err := service.Do(ctx, v.on(v.g), service.ListSteps{ID: id})
	if err != nil {
		return v.shown(nil, err, 0, "")
	}
	value := steps[0].Input
	if side == "output" {
		value = steps[0].Output
	}
	var text bytes.Buffer
	if rawjson.IsString(value) {
		text.WriteString(textOf(value))
	} else {
		err = json.Indent(&text, value, "", "  ")
	}
	return v.shown(text.Bytes(), err, contentLimit, "“foldlog steps ID”")
}

// content returns a stored file by its hash, or one of [bodiesOf].
func (v *view) content(ctx context.Context, hash string) content {
	side, encoded, _ := strings.Cut(hash, "-")
	if id, _ := hex.DecodeString(encoded); len(id) > 0 && (side == "input" || side == "output") {
		return v.body(ctx, side, fold.ID(id))
	}
	data, err := v.ledger.Content(fold.Artifact{URI: layout.Content(hash), Hash: hash})
	if bytes.IndexByte(data, 0) >= 0 {
		return content{Note: fmt.Sprintf("A binary file of %s, at %s.", plain.Count(len(data), "byte"), layout.Content(hash))}
	}
	return v.shown(data, err, contentLimit, layout.Content(hash))
}

func (v *view) document(g *fold.Graph, node fold.Node) content {
	revision, err := v.ledger.State(g, node.Text("name"))
	var indented bytes.Buffer
	if err == nil {
		err = json.Indent(&indented, revision.Value, "", "  ")
	}
	return v.shown(indented.Bytes(), err, valueLimit, "“foldlog state get”")
}

// shown keeps both ends of a long text, since a command's verdict comes last.
func (v *view) shown(data []byte, err error, limit int, whole string) content {
	switch {
	case err != nil:
		return content{Note: "It cannot be shown: " + v.portable(err.Error())}
	case len(data) > limit:
		return content{
			Text: string(data[:limit/2]) + "\n…\n" + string(data[len(data)-limit/2:]),
			Note: fmt.Sprintf("The middle is left out (%s); %s has it all.", plain.Count(len(data)-limit, "byte"), whole),
		}
	}
	return content{Text: string(data)}
}

// portable words a message for a page that may be passed on, which should not name local folders.
func (v *view) portable(message string) string {
	if repo := v.ledger.Repo(); repo != nil {
		return strings.ReplaceAll(message, repo.Dir(), ".")
	}
	return message
}
