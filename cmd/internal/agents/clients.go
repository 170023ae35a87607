package agents

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
)

// Client is a coding agent that is set up in a project.
type Client struct {
	ID       string `json:"id"`
	Settings string `json:"settings"` // the file that holds its hooks
	Program  string `json:"program"`  // that the hooks start
	Missing  bool   `json:"missing"`  // the program is not there, or not on this PATH
	// RecordedMS is when its hooks last recorded in the project, or 0 if they never have.
	RecordedMS int64 `json:"recorded_ms"`
}

// Clients returns the agents whose hooks write to a repo, in the project around the working
// folder or else the one that holds the repo. An empty repo stands for a shared store, which any may use.
func Clients(g *fold.Graph, repo string) []Client {
	dir, _ := os.Getwd() // without one, only the repo's own project is looked at
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if found := clientsIn(g, dir, repo); len(found) > 0 {
			return found
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			break
		}
	}
	if filepath.Base(repo) == gitstore.Beside {
		return clientsIn(g, filepath.Dir(repo), repo)
	}
	return []Client{}
}

func clientsIn(g *fold.Graph, project, repo string) []Client {
	found := []Client{}
	for _, agent := range All {
		for _, file := range agent.Settings(settings.Wanted{}) {
			path := filepath.Join(project, filepath.FromSlash(file.Path))
			content, _ := os.ReadFile(path) // most are absent
			if file.Program == nil || file.Program(content) == "" {
				continue
			}
			if own, _ := gitstore.Find(project); repo != "" && !sameFile(own, repo) && !bytes.Contains(content, []byte(filepath.ToSlash(repo))) {
				continue
			}
			client := Client{ID: agent.Profile().ID, Settings: path, Program: file.Program(content)}
			_, err := exec.LookPath(client.Program)
			client.Missing, client.RecordedMS = err != nil, ingest.LastHooked(g, client.ID, project)
			found = append(found, client)
			break
		}
	}
	return found
}
