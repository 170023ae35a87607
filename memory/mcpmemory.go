package memory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// mcpRecord is a line of the MCP reference memory server's file. Its keys tell which type it is.
type mcpRecord struct {
	Name, EntityType       string
	Observations           []string
	From, To, RelationType string
}

var mcpKeys = []string{"type", "name", "entityType", "observations", "from", "to", "relationType"}

// mcpItem is an entity or a relation of that file.
type mcpItem struct {
	line
	where        string
	observations []string
}

// ImportMCPMemory adds the entities and relations in the file of the MCP reference
// memory server. An entity's observations become a list in its body. An entity
// that the memory already has gains those that it has never had.
func (m *Memory) ImportMCPMemory(ctx context.Context, path string) (Imported, error) {
	im := m.importer()
	data, err := os.ReadFile(path)
	if err != nil {
		return im.Imported, err
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	items := im.mcpItems(data)
	if len(items) == 0 && len(im.Skipped) > 0 {
		return im.Imported, fmt.Errorf("%w memory file %s: it has no entity or relation (%s)", ledger.ErrInvalid, path, im.Skipped[0])
	}
	var entities, relations []record
	for _, item := range items {
		if item.class == classEntity {
			entities = append(entities, record{item.where, func(x *index) *line { return im.planMCPEntity(x, item) }})
		} else {
			relations = append(relations, record{item.where, func(x *index) *line { return im.planMCPRelation(x, item) }})
		}
	}
	err = im.write(ctx, entities)
	if err == nil {
		err = im.write(ctx, relations)
	}
	return im.finish(ctx, err)
}

// mcpItems reads a file, and joins the records whose names differ only in letter case.
func (im *importer) mcpItems(data []byte) (items []*mcpItem) {
	byThread := map[string]*mcpItem{}
	eachMCPRecord(data, func(where string, data []byte) {
		item, err := readMCPRecord(data)
		if err != nil {
			im.skip(where, err.Error())
			return
		}
		earlier := byThread[item.thread]
		if earlier == nil {
			item.where, byThread[item.thread] = where, item
			items = append(items, item)
			return
		}
		im.note(where, "joined with "+earlier.where+", which has the same name")
		earlier.observations = distinct(slices.Concat(earlier.observations, item.observations))
	})
	for _, item := range items {
		for _, name := range [...]string{item.from, item.to} {
			if name != "" && byThread[entityThread(name)] == nil {
				im.note(item.where, "taken, though the file has no entity "+name)
			}
		}
	}
	return items
}

// eachMCPRecord visits the lines of a file, or the records of one document: an array, or what the server's read_graph gives.
func eachMCPRecord(data []byte, visit func(where string, data []byte)) {
	var graph struct{ Entities, Relations []json.RawMessage }
	if json.Unmarshal(data, &graph.Entities) == nil || json.Unmarshal(data, &graph) == nil && (graph.Entities != nil || graph.Relations != nil) {
		for i, record := range slices.Concat(graph.Entities, graph.Relations) {
			visit(fmt.Sprint("record ", i+1), record)
		}
		return
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) > 0 {
			visit(fmt.Sprint("line ", i+1), bytes.TrimSpace(line))
		}
	}
}

func readMCPRecord(data []byte) (*mcpItem, error) {
	var r mcpRecord
	if !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8 text")
	}
	err := json.Unmarshal(data, &r)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "a record"), wrong.Value)
	}
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	item := &mcpItem{observations: distinct(r.Observations)}
	name, from, relation, to := oneLine(r.Name), oneLine(r.From), oneLine(r.RelationType), oneLine(r.To)
	switch {
	case from != "" && relation != "" && to != "":
		item.line = line{class: classRelation, from: from, relation: relation, to: to, thread: relationThread(from, relation, to)}
	case name != "":
		item.line = line{class: classEntity, key: name, entityType: oneLine(r.EntityType), thread: entityThread(name)}
	default:
		return nil, errors.New("it is neither an entity with a name, nor a relation with from, to and relationType")
	}
	for key, value := range rawjson.Members(data) {
		if !slices.Contains(mcpKeys, string(key)) {
			item.setExtra(string(key), value)
		}
	}
	return item, checkNames("name", name, from, relation, to, item.entityType)
}

// planMCPEntity returns the version that adds what is new, or nil. It does not bring back what was forgotten or edited out.
func (im *importer) planMCPEntity(x *index, item *mcpItem) *line {
	old := cmp.Or(first(x.heads(item.thread)), x.mergedInto(item.key))
	thread := item.thread
	if old != nil {
		thread = old.thread
	}
	versions, had := x.history(thread), map[string]bool{}
	for _, version := range versions {
		for text := range strings.Lines(version.Text) {
			had[oneLine(strings.TrimPrefix(text, "- "))] = true
		}
	}
	var added strings.Builder
	for _, observation := range item.observations {
		if !had[observation] {
			added.WriteString("\n- " + observation)
		}
	}
	if added.Len() == 0 && len(versions) > 0 {
		return nil
	}
	l := item.line
	if old != nil {
		l = *old
		l.absorb(&item.line)
		l.createdMS, l.TimeMS, l.DerivedFrom = old.created(), 0, nil
	}
	l.Text = tidy(l.Text + added.String())
	l.ID = derivedID("mcp-memory", l.statement())
	return im.stamp(l, old)
}

func (im *importer) planMCPRelation(x *index, item *mcpItem) *line {
	l := item.line
	from, to := x.endNamed(l.from), x.endNamed(l.to)
	l.ID, l.from, l.to = derivedID("mcp-memory", l.thread), from.name, to.name
	if x.byID(l.ID) != nil || x.between(from, l.relation, to) != nil {
		return nil
	}
	return im.stamp(l, nil)
}
