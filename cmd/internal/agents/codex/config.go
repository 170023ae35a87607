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
	// Variables are all that the server gets of the environment, although hooks get the whole of it.
	Variables []any `toml:"env_vars,inline"`
}

// variables choose the store and reach it, so that the server writes where the hooks do.
var variables = []string{
	"FOLDLOG_STORE", "FOLDLOG_AGENT", "FOLDLOG_REPO", "FOLDLOG_BRANCH", "FOLDLOG_ACTOR", "FOLDLOG_RUN", "FOLDLOG_CAPTURE_CODE",
	"PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGPASSFILE", "PGSERVICE", "PGSERVICEFILE", "PGSSLMODE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "SSH_AUTH_SOCK",
}

// wantedServer keeps any variables that the user added, which may be names or tables.
func wantedServer(w settings.Wanted, present *server) *server {
	want := &server{Command: w.Command[0], Args: w.ServerArgs()}
	if present != nil {
		want.Variables = slices.Clone(present.Variables)
	}
	for _, name := range variables {
		if !slices.Contains(want.Variables, any(name)) {
			want.Variables = append(want.Variables, name)
		}
	}
	return want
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
		want = wantedServer(w, present)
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

// withKeys replaces the keys that set-up writes in our table. With no keys it removes the table, and those within it.
func withKeys(text, keys string) string {
	var kept []string
	table, dropped := "", "" // dropped is the start of a value that goes on in the next line
	for line := range strings.Lines(text) {
		if dropped != "" && toml.Unmarshal([]byte(dropped), new(map[string]any)) != nil {
			dropped += line
			continue
		}
		dropped = ""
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
		case inOurs && slices.Contains([]string{"command", "args", "env_vars"}, strings.TrimSpace(key)):
			dropped = line
		default:
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "")
}
