package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// The baseline is the obvious Go: one goroutine, bufio.Scanner, and
// encoding/json into maps. That is why it is untyped.

type object = map[string]any

type plainGraph struct {
	nodes     map[string]object
	relations []object
}

func baselineFold(dir string) error {
	g := plainGraph{nodes: map[string]object{}}
	later, _ := filepath.Glob(filepath.Join(dir, "state", "events", "*.jsonl"))
	for _, path := range append([]string{filepath.Join(dir, "state", "events.jsonl")}, later...) {
		if err := g.read(path); err != nil {
			return err
		}
	}
	fmt.Printf(`{"nodes": %d, "relations": %d}`, len(g.nodes), len(g.relations))
	return nil
}

func (g *plainGraph) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var event object
		if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
			return err
		} else if event["kind"] != "state.ops_applied" {
			continue
		}
		for _, op := range event["payload"].([]any) {
			for name, fields := range op.(object) {
				g.apply(name, fields.(object))
			}
		}
	}
	return lines.Err()
}

func (g *plainGraph) apply(name string, op object) {
	id, _ := op["id"].(string)
	switch node := g.nodes[id]; {
	case name == "CreateNode":
		g.nodes[id] = op
	case name == "CreateRelation":
		g.relations = append(g.relations, op)
	case name == "DeleteRelation":
		g.relations = slices.DeleteFunc(g.relations, func(r object) bool { return r["from"] == op["from"] && r["rel"] == op["rel"] && r["to"] == op["to"] })
	case node == nil:
	case name == "UpdateNode":
		node["props"] = merge(node["props"], op["props"])
	case name == "AttachArtifact":
		artifacts, _ := node["artifacts"].([]any)
		node["artifacts"] = append(artifacts, op["artifact"])
	default:
		node[name] = op["reason"]
	}
}

func merge(base, patch any) any {
	into, ok := base.(object)
	from, both := patch.(object)
	if !ok || !both {
		return patch
	}
	for key, value := range from {
		into[key] = merge(into[key], value)
	}
	return into
}
