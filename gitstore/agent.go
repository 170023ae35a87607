package gitstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Agent is who an agent is, what it can do, and what runs it.
type Agent struct {
	ID           string         `json:"id"`
	SpecVersion  int            `json:"spec_version"`
	IdentityHash string         `json:"identity_hash"` // of the files as they are
	Identity     []IdentityFile `json:"identity"`
	Skills       []Skill        `json:"skills"`
	Executor     Executor       `json:"executor"`
}

// IdentityFile is one file under identity/.
type IdentityFile struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// IsTemplate reports whether the document still says only what [Init] wrote in it.
func (d IdentityFile) IsTemplate() bool {
	_, want, _ := strings.Cut(identityTemplate, "\n")
	_, text, _ := strings.Cut(strings.ReplaceAll(d.Text, "\r\n", "\n"), "\n")
	return text == want
}

// Skill is one skills/<name>/SKILL.md.
type Skill struct {
	Name        string `json:"name"        yaml:"name"`
	Description string `json:"description" yaml:"description"`
	Path        string `json:"path"        yaml:"-"`
	Body        string `json:"body"        yaml:"-"`
}

// Executor is the model that an agent is bound to.
type Executor struct {
	Provider string `json:"provider" toml:"provider"`
	Model    string `json:"model"    toml:"model"`
}

// Agent loads the agent, and verifies its spec version and identity hash.
func (r *Repo) Agent() (Agent, error) {
	m, err := readManifest(r.root)
	if err == nil {
		err = m.supported()
	}
	if err != nil {
		return Agent{}, err
	}
	if m.SpecVersion != 1 {
		return Agent{}, fmt.Errorf("%w %s: spec_version must be 1", eventlog.ErrInvalid, manifestPath)
	}
	agent := Agent{ID: r.AgentID(), SpecVersion: m.SpecVersion}
	if agent.Identity, agent.IdentityHash, err = r.verifiedIdentity(m); err != nil {
		return Agent{}, err
	}
	if agent.Skills, err = r.skills(); err != nil {
		return Agent{}, err
	}
	config, err := r.readFile(configPath)
	if err == nil {
		agent.Executor, err = parseExecutor(config)
	}
	return agent, err
}

// skills passes over a malformed one with a warning: it should not keep an agent from starting.
func (r *Repo) skills() ([]Skill, error) {
	entries, err := os.ReadDir(r.path(skillsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	skills := []Skill{}
	for _, entry := range entries {
		skill := Skill{Path: skillsDir + "/" + entry.Name() + "/SKILL.md"}
		if !entry.IsDir() {
			continue
		}
		text, mode, err := r.readInside(skill.Path)
		if err == nil && mode != 0 {
			if err = skill.parse(text); err == nil {
				skills = append(skills, skill)
			}
		}
		if err != nil {
			r.warn("%s was not loaded: %v", skill.Path, err)
		}
	}
	return skills, nil
}

func (s *Skill) parse(text []byte) error {
	text = regexp.MustCompile(`(?m)^---[ \t]+$`).ReplaceAll(bytes.ReplaceAll(envelope.TrimBOM(text), crlf, []byte("\n")), []byte("---"))
	rest, opened := strings.CutPrefix(string(text), "---\n")
	front, body, closed := strings.Cut(rest+"\n", "\n---\n")
	if !opened || !closed {
		return errors.New("it does not start with YAML front matter")
	}
	if yaml.Unmarshal([]byte(front), s) != nil {
		// Descriptions are often written with a bare colon, which YAML forbids.
		for line := range strings.Lines(front) {
			switch key, value, _ := strings.Cut(line, ":"); key {
			case "name":
				s.Name = strings.TrimSpace(value)
			case "description":
				s.Description = strings.TrimSpace(value)
			}
		}
	}
	s.Body = strings.TrimSpace(body)
	if s.Name == "" || s.Description == "" {
		return errors.New("its front matter needs a name and a description")
	}
	return nil
}

func parseExecutor(config []byte) (Executor, error) {
	var file struct{ Executor Executor }
	if err := toml.Unmarshal(envelope.TrimBOM(config), &file); err != nil {
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decode.Position()
			return Executor{}, fmt.Errorf("%w %s line %d: %w", eventlog.ErrInvalid, configPath, line, err)
		}
		return Executor{}, fmt.Errorf("%w %s: %w", eventlog.ErrInvalid, configPath, err)
	}
	return file.Executor, nil
}

// Rebind binds the agent to another model, in one commit that touches only the
// executor's file. Its other keys and its comments stay, and an edit of
// someone else's is neither committed nor lost.
func (r *Repo) Rebind(ctx context.Context, model string) error {
	return r.locked(ctx, func(w *writer) error {
		work, err := r.readFile(configPath)
		if err != nil {
			return err
		}
		committed, err := r.Committed(configPath)
		if err != nil {
			return err
		}
		if committed[configPath] == nil {
			committed[configPath] = work
		}
		config, err := withModel(committed[configPath], model)
		if err == nil {
			work, err = withModel(work, model)
		}
		if err == nil {
			err = durable.WriteFile(r.path(configPath), work, 0o666)
		}
		if err == nil {
			_, err = w.commitFiles(ctx, "executor: bind "+plain.Line(model)+"\n", []storeapi.File{{Path: configPath, Data: config}})
		}
		return err
	})
}

func withModel(config []byte, model string) ([]byte, error) {
	if bound, err := parseExecutor(config); err != nil || bound.Model == model {
		return config, err
	}
	value := fmt.Sprintf("%q", model)
	header := regexp.MustCompile(`(?m)^\x{feff}?[ \t]*\[[ \t]*executor[ \t]*\].*\n?`).FindIndex(config)
	var edited []byte
	if header == nil {
		edited = fmt.Appendf(slices.Clone(config), "\n[executor]\nmodel = %s\n", value)
	} else {
		table, _, _ := bytes.Cut(config[header[1]-1:], []byte("\n["))
		at := regexp.MustCompile(`\n[ \t]*model[ \t]*=[ \t]*("(?:[^"\\\n]|\\.)*"|'[^'\n]*')`).FindSubmatchIndex(table)
		if at == nil {
			edited = fmt.Appendf(nil, "%s\nmodel = %s\n%s", bytes.TrimRight(config[:header[1]], "\r\n"), value, config[header[1]:])
		} else {
			edited = slices.Concat(config[:header[1]-1+at[2]], []byte(value), config[header[1]-1+at[3]:])
		}
	}
	if bound, err := parseExecutor(edited); err != nil || bound.Model != model || plain.HasControl(model) {
		return nil, fmt.Errorf("%w: cannot set the model %q in %s; edit its [executor] table by hand", eventlog.ErrInvalid, model, configPath)
	}
	return edited, nil
}
