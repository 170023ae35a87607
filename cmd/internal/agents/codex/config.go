package codex

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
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
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w TOML: %w", eventlog.ErrInvalid, err)
	}
	servers, _ := rest["mcp_servers"].(map[string]any)
	delete(servers, "foldlog")
	if len(servers) == 0 {
		delete(rest, "mcp_servers")
	}
	return config.Servers.Foldlog, rest, nil
}

// editServer edits lines, since encoding the file again would lose its comments, and then proves that nothing else changed.
func editServer(w settings.Wanted, old []byte) ([]byte, error) {
	present, rest, err := readTOML(string(old))
	switch {
	case err != nil:
		return nil, err
	case w.Command == nil && (present == nil || !settings.IsFoldlog(present.Command)):
		return old, nil
	case present != nil && !settings.IsFoldlog(present.Command):
		return nil, settings.ErrNameTaken
	}
	var want *server
	var keys []byte
	if w.Command != nil {
		want = &server{w.Command[0], w.ServerArgs()}
		if reflect.DeepEqual(want, present) {
			return old, nil
		}
		keys, err = toml.Marshal(want)
		if err != nil {
			return nil, err
		}
	}
	text := withKeys(string(old), string(keys))
	if present == nil {
		if text != "" {
			text = strings.TrimSuffix(text, "\n") + "\n\n"
		}
		text += serverTable + "]\n" + string(keys)
	}
	got, after, err := readTOML(text)
	if err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(after, rest) {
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
		inOurs := strings.HasPrefix(table, serverTable+"]")
		removed := keys == "" && (inOurs || strings.HasPrefix(table, serverTable+".")) && trimmed != "" && trimmed[0] != '#'
		switch {
		case removed && heading && len(kept) > 0 && kept[len(kept)-1] == "\n": // the blank line that set-up put before it
			kept = kept[:len(kept)-1]
		case removed:
		case inOurs && heading:
			kept = append(kept, strings.TrimSuffix(line, "\n")+"\n", keys)
		case inOurs && slices.Contains([]string{"command", "args"}, strings.TrimSpace(key)):
		default:
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "")
}
