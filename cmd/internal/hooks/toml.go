package hooks

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/foldlog/foldlog/eventlog"
)

const serverTable = "[mcp_servers.foldlog"

type server struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
}

// readTOML returns our server, if it is there, and everything else.
func readTOML(text string) (ours *server, rest map[string]any, err error) {
	var config struct {
		Servers struct{ Foldlog *server } `toml:"mcp_servers"`
	}
	rest = map[string]any{}
	if err = toml.Unmarshal([]byte(text), &rest); err == nil {
		err = toml.Unmarshal([]byte(text), &config)
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		return nil, nil, fmt.Errorf("%w TOML on line %d: %w", eventlog.ErrInvalid, line, err)
	} else if err != nil {
		return nil, nil, fmt.Errorf("%w TOML: %w", eventlog.ErrInvalid, err)
	}
	servers, _ := rest["mcp_servers"].(map[string]any)
	if delete(servers, "foldlog"); len(servers) == 0 {
		delete(rest, "mcp_servers")
	}
	return config.Servers.Foldlog, rest, nil
}

// editTOMLServer edits lines, since encoding the file again would lose its comments, and then proves that nothing else changed.
func (s Setup) editTOMLServer(old []byte) ([]byte, error) {
	present, rest, err := readTOML(string(old))
	switch {
	case err != nil:
		return nil, err
	case s.Command == nil && (present == nil || !isFoldlog(present.Command)):
		return old, nil
	case present != nil && !isFoldlog(present.Command):
		return nil, errNameTaken
	}
	var want *server
	var keys []byte
	if s.Command != nil {
		if want = (&server{s.Command[0], s.serverArgs()}); reflect.DeepEqual(want, present) {
			return old, nil
		} else if keys, err = toml.Marshal(want); err != nil {
			return nil, err
		}
	}
	text := withKeys(string(old), string(keys))
	if present == nil {
		if text = endLine(text); text != "" {
			text += "\n"
		}
		text += serverTable + "]\n" + string(keys)
	}
	if got, after, err := readTOML(text); err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(after, rest) {
		return nil, fmt.Errorf("%w: mcp_servers is written in a form that cannot be edited safely; give each server a table of its own, such as %s]", eventlog.ErrConflict, serverTable)
	}
	return []byte(text), nil
}

// withKeys replaces the command and arguments in our table. With no keys it removes the table, and those within it.
func withKeys(text, keys string) string {
	var kept []string
	table := ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		heading := strings.HasPrefix(trimmed, "[")
		if heading {
			table = trimmed
		}
		key, _, _ := strings.Cut(trimmed, "=")
		switch main := strings.HasPrefix(table, serverTable+"]"); {
		case keys != "" && main && heading:
			kept = append(kept, endLine(line), keys)
		case keys != "" && main && slices.Contains([]string{"command", "args"}, strings.TrimSpace(key)):
		case keys != "" || !main && !strings.HasPrefix(table, serverTable+".") || trimmed == "" || trimmed[0] == '#':
			kept = append(kept, line)
		case heading && len(kept) > 0 && kept[len(kept)-1] == "\n":
			kept = kept[:len(kept)-1]
		}
	}
	return strings.Join(kept, "")
}
