package gitstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
)

// trailerGoals is what the commits up to Tip say of their runs' goals.
type trailerGoals struct {
	Tip   string
	Goals map[string]string
}

// RunGoals returns, by run, the goals that this branch's commits name in their
// trailers. It keeps to the runs that are wanted, and that must not change for a
// run that has its commit: with a cache folder, a later call reads only newer commits.
func (r *Repo) RunGoals(ctx context.Context, cacheDir string, wanted func(run string) bool) (map[string]string, error) {
	if errors.Is(r.gitErr, git.ErrNoRepo) {
		return nil, nil
	}
	var known trailerGoals
	path := filepath.Join(cacheDir, "goals-1.json")
	if cacheDir != "" {
		data, _ := os.ReadFile(path)
		if json.Unmarshal(data, &known) != nil {
			known = trailerGoals{}
		}
	}
	return inSession(r, func(s *session) (map[string]string, error) {
		now := trailerGoals{Tip: s.head.Hash.String(), Goals: map[string]string{}}
		if now.Tip == known.Tip {
			return known.Goals, nil
		}
		if err := s.readGoals(ctx, now.Goals, known, wanted); err != nil {
			return nil, err
		}
		edge, _ := s.Shallow() // a shallow clone may be deepened under the same tip
		if cacheDir != "" && len(edge) == 0 && os.MkdirAll(cacheDir, 0o777) == nil {
			data, _ := json.Marshal(now)
			_ = durable.WriteFile(path, data, 0o666) // only a cache
		}
		return now.Goals, nil
	})
}

// readGoals walks back from HEAD, until all that is left is what is known. A run's newest commit counts.
func (s *session) readGoals(ctx context.Context, goals map[string]string, known trailerGoals, wanted func(run string) bool) error {
	linear := true
	for c, err := range s.Ancestors(s.head.Hash) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if linear && c.Hash.String() == known.Tip {
			for run, goal := range known.Goals {
				goals[run] = cmp.Or(goals[run], goal)
			}
			return nil
		}
		linear = linear && len(c.Parents) < 2
		run, goal := c.Trailer("Run-Id"), c.Trailer("Goal")
		if run != "" && goal != "" && goal != "none" && goals[run] == "" && wanted(run) {
			goals[run] = goal
		}
	}
	return nil
}
