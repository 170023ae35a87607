package agents

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// Imported says what the import of one transcript did.
type Imported struct {
	File string `json:"file"`
	Tally
	ingest.Report
}

// Transcripts returns the paths that are files, and the agent's transcripts in those that are folders, oldest first.
func Transcripts(agent Reader, paths []string) (files []string, err error) {
	for _, named := range paths {
		info, err := os.Stat(named)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("transcript %s %w", named, ledger.ErrNotFound)
		}
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, named)
			continue
		}
		before := len(files)
		err = fs.WalkDir(os.DirFS(named), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && agent.IsTranscript(name) {
				files = append(files, filepath.Join(named, name))
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", named, err)
		}
		if agent.Profile().UndatedNames {
			sortByTime(files[before:], lastChange)
		}
		if len(files) == before {
			return nil, fmt.Errorf("transcripts of %s %w in %s", agent.Profile().Name, ledger.ErrNotFound, named)
		}
	}
	sortByTime(files, func(file string) time.Time { return firstStep(agent, file) })
	return files, nil
}

func sortByTime(files []string, timeOf func(file string) time.Time) {
	times := map[string]time.Time{}
	for _, file := range files {
		times[file] = timeOf(file)
	}
	slices.SortStableFunc(files, func(a, b string) int { return times[a].Compare(times[b]) })
}

// lastChange mostly puts a conversation before its forks, which start at the same time.
func lastChange(file string) time.Time {
	info, err := os.Stat(file)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// firstStep returns when a conversation began. It leaves a pipe unread, and a fault for the import to report.
func firstStep(agent Reader, file string) (began time.Time) {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return began
	}
	_, _ = readAlone(agent, file, func(step steps.Step) error {
		began = step.Time
		return io.EOF
	})
	return began
}

// Import records what is new in transcripts, and reports each as it is done.
// It goes on past a file that it cannot read, and returns all such errors at the end.
func Import(ctx context.Context, l *ledger.Ledger, agent Reader, files []string, report func(Imported)) error {
	var faults []error
	for _, file := range files {
		imported, err := ImportFile(ctx, l, agent, file)
		if err == nil && imported.Refused > 0 {
			err = fmt.Errorf("%s could not be recorded in full, the first because: %w", plain.Count(imported.Refused, "step"), imported.Refusal)
		}
		if err == nil || imported.Events > 0 {
			report(imported)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", file, err))
		}
		if ctx.Err() != nil || errors.Is(err, ledger.ErrLocked) || errors.Is(err, ledger.ErrDamaged) {
			break
		}
	}
	return errors.Join(faults...)
}

// ImportFile records what is new in one transcript. Steps that a gate refused are counted, and are no error.
func ImportFile(ctx context.Context, l *ledger.Ledger, agent Reader, file string) (imported Imported, err error) {
	imported.File = file
	imported.Report, err = ingest.Import(ctx, l, sourceOf(agent), func(visit func(steps.Step) error) (err error) {
		imported.Tally, err = ReadFile(agent, file, visit)
		return err
	})
	return imported, err
}
