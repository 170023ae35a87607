package viewer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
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

func (v *view) content(hash string) content {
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
