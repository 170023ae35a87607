package ingest

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/ledger"
)

// How much of one call's edits is recorded. Past the bounds on text, lines keep only their fingerprints.
const (
	maxEditLines     = 10_000
	maxEditTextBytes = 32 << 10
	maxLineTextBytes = 500
)

// privateFiles are names whose content is not recorded even where git cannot be asked.
var privateFiles = []string{
	".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".netrc", ".npmrc", ".pypirc", ".pgpass", "*.pem", "*.key", "*.tfvars", "*.local.json",
	"id_rsa", "id_ecdsa", "id_ed25519", "credentials", "credentials.json",
}

func isPrivateName(file string) bool {
	isTemplate := among(path.Ext(file), ".example .sample .template")
	return !isTemplate && slices.ContainsFunc(privateFiles, func(pattern string) bool {
		matches, _ := path.Match(pattern, path.Base(file))
		return matches
	})
}

// keeper decides what may be stored of the content of files.
type keeper struct {
	ledger  *ledger.Ledger
	ignored map[[2]string]bool
	// hidden says that the user wants only fingerprints kept. It is nil until the setting has been read.
	hidden *bool
}

// hides reads the setting. Any doubt counts as a wish to keep no text.
func (k *keeper) hides() bool {
	if k.hidden != nil {
		return *k.hidden
	}
	var config struct{ Capture struct{ Code string } }
	if repo := k.ledger.Repo(); repo != nil {
		data, _ := repo.ReadFile(layout.Config) // it is optional
		if toml.Unmarshal(envelope.TrimBOM(data), &config) != nil {
			config.Capture.Code = "unreadable"
		}
	}
	k.hidden = new(cmp.Or(os.Getenv("FOLDLOG_CAPTURE_CODE"), config.Capture.Code, "text") != "text")
	return *k.hidden
}

// private reports a file that git ignores, or whose name says that it holds secrets. For a project
// that is not on this machine, git is asked in the project that holds the agent repo.
func (k *keeper) private(ctx context.Context, top, file string) bool {
	if isPrivateName(file) {
		return true
	}
	if repo := k.ledger.Repo(); project.TopOf(top) == "" && repo != nil && filepath.Base(repo.Dir()) == gitstore.Beside {
		top = filepath.Dir(repo.Dir())
	}
	key := [2]string{top, file}
	if _, asked := k.ignored[key]; !asked && project.TopOf(top) != "" {
		k.ignored[key] = project.Repo{Top: top}.Ignores(ctx, file)
	}
	return k.ignored[key]
}

// bound returns the edits as they may be stored: without secrets, and within the limits.
func (k *keeper) bound(all []edits.Edit) (kept []edits.Edit) {
	lines, text := maxEditLines, maxEditTextBytes
	if k.hides() {
		text = 0
	}
	for _, e := range all {
		hunks := e.Hunks
		e.Hunks = nil
		for _, hunk := range hunks {
			if lines <= 0 {
				break
			}
			hunk.Lines = redact(hunk.Lines)
			hunk.Lines = hunk.Lines[:min(len(hunk.Lines), lines)]
			lines -= len(hunk.Lines)
			e.Hunks = append(e.Hunks, hunk)
		}
		for line := range e.Lines() {
			if len(line.Text) > min(text, maxLineTextBytes) {
				line.Text = ""
			}
			text -= len(line.Text)
		}
		kept = append(kept, e)
	}
	return kept
}

// redact scans the lines together, since a key may span several. A fingerprint is then that of the redacted line.
func redact(lines []edits.Line) []edits.Line {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(line.Text + "\n")
	}
	safe := steps.Redact(b.String())
	if safe == b.String() {
		return slices.Clone(lines)
	}
	// Lines that held a secret differ from the original. Each takes the op of the line that it stands in for.
	var redacted []edits.Line
	rest := lines
	for text := range strings.Lines(safe) {
		text = strings.TrimSuffix(text, "\n")
		same := slices.IndexFunc(rest, func(line edits.Line) bool { return line.Text == text })
		if same >= 0 {
			redacted, rest = append(redacted, rest[same]), rest[same+1:]
		} else if len(rest) > 0 {
			redacted, rest = append(redacted, edits.NewLine(rest[0].Op, text)), rest[1:]
		}
	}
	return redacted
}

// Storable returns a step as it may be written to disk before it is recorded.
func Storable(ctx context.Context, l *ledger.Ledger, step steps.Step) steps.Step {
	k := &keeper{ledger: l, ignored: map[[2]string]bool{}}
	public := slices.DeleteFunc(slices.Clone(step.Edits), func(e edits.Edit) bool {
		file := e.Path
		if !filepath.IsAbs(file) {
			file = filepath.Join(step.Dir, file)
		}
		return k.private(ctx, filepath.Dir(file), filepath.Base(file))
	})
	step = step.Redacted()
	step.Edits = k.bound(public)
	return step
}
