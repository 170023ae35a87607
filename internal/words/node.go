package words

import (
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// OfNode returns what a node is searched by: each text in its props once, but not who wrote it or its status.
func OfNode(node fold.Node) (title, text string) {
	texts := []string{node.Title()}
	var collect func(value []byte)
	collect = func(value []byte) {
		if rawjson.IsString(value) {
			unquoted, _ := rawjson.Unquote(value)
			text := string(unquoted)
			if text != "" && !slices.Contains(texts[:min(len(texts), 16)], text) {
				texts = append(texts, text)
			}
		}
		for key, member := range rawjson.Members(value) {
			k := string(key)
			if k != "id" && k != "status" && k != "created_by" && k != "decided_by" && k != "owner" {
				collect(member)
			}
		}
	}
	collect(node.Props)
	for _, a := range node.Artifacts {
		collect(rawjson.AppendString(nil, a.Summary))
	}
	return texts[0], strings.Join(texts[1:], "\n")
}
