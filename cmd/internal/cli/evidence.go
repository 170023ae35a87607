package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

func (a *app) whyCommand() *cobra.Command {
	var dir string
	cmd := a.reading(spec{use: "why PATH[:LINE]", short: "Explain why a line of code exists", example: "why export/csv.go:42 --project ../shop", args: cobra.ExactArgs(1)},
		func(ctx context.Context, g *fold.Graph, args []string) error {
			path, line, err := splitLine(dir, args[0])
			if err != nil {
				return err
			}
			var answer struct {
				Blame project.Blame `json:"blame"`
				*lineage.Report
			}
			if answer.Blame, err = project.Why(ctx, g, path, line); err != nil {
				return err
			} else if answer.Report, err = lineage.Why(g, answer.Blame.Patch); err != nil {
				return err
			}
			return result(a, answer, func() {
				a.printf("%s", describeBlame(answer.Blame))
				fmt.Fprint(a.out, "\n", answer.Report)
			})
		})
	cmd.Flags().StringVar(&dir, "project", "", "the folder that PATH starts from (`DIR`); the working folder by default")
	return cmd
}

// splitLine takes :LINE off a path, unless a file has that very name.
func splitLine(dir, place string) (path string, line int, err error) {
	if !filepath.IsAbs(place) {
		place = filepath.Join(dir, place)
	}
	i := strings.LastIndexByte(place, ':')
	line, notNumber := strconv.Atoi(place[i+1:])
	if _, absent := os.Lstat(place); absent == nil || i < 0 || notNumber != nil {
		return place, 0, nil
	} else if line < 1 {
		return "", 0, usage("lines count from 1")
	}
	return place[:i], line, nil
}

func describeBlame(b project.Blame) string {
	text := b.Path + " last changed in"
	if b.Line > 0 {
		text = fmt.Sprintf("%s:%d comes from", b.Path, b.Line)
	}
	switch commit := fmt.Sprintf("%s commit %s (%s).", text, abbreviate(b.Commit), short(b.Subject)); {
	case b.Commit == "":
		return text + " an uncommitted edit. Inferred: this patch was made on HEAD, and modifies the file."
	case b.Inferred:
		return commit + " Inferred: no patch names that commit, and this one was under way when it was made."
	default:
		return commit
	}
}

// printContent prints a file as it is, or on a terminal with its control characters escaped.
func (a *app) printContent(data []byte) {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		data = []byte(escapeContent(string(data)))
	}
	_, _ = a.out.Write(data)
}

func (a *app) artifactCommand() *cobra.Command {
	var kind, hash, output string
	cmd := a.reading(spec{use: "artifact ID", short: "Print the content last stored with a node, verified by its hash", example: `artifact "$patch" --kind git.diff`, args: cobra.ExactArgs(1)},
		func(_ context.Context, g *fold.Graph, args []string) error {
			node, err := g.Require(fold.ID(args[0]))
			if err != nil {
				return err
			}
			artifact, err := pickArtifact(node, kind, hash)
			if err != nil {
				return err
			}
			data, err := a.ledger.Content(artifact)
			switch {
			case err != nil:
			case output != "":
				err = os.WriteFile(output, data, 0o666)
			case a.json:
				err = printJSON(a, struct {
					Artifact fold.Artifact `json:"artifact"`
					Base64   []byte        `json:"base64"`
				}{artifact, data})
			default:
				a.printContent(data)
			}
			return err
		})
	cmd.Flags().StringVar(&kind, "kind", "", "only this `KIND` of artifact")
	cmd.Flags().StringVar(&hash, "hash", "", "the artifact whose hash starts so (`HEX`)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write it to a `FILE`")
	return cmd
}

// escapeContent keeps the lines and tabs of a file, and lets nothing else steer a terminal.
func escapeContent(text string) string {
	cells := strings.Split(text, "\t")
	for i, cell := range cells {
		cells[i] = plain.EscapeLines(cell)
	}
	return strings.Join(cells, "\t")
}

func pickArtifact(node fold.Node, kind, hash string) (fold.Artifact, error) {
	var others []string
	for _, a := range slices.Backward(node.Artifacts) {
		if strings.HasPrefix(a.URI, "artifacts/sha256/") && plain.SameWord(a.Kind, cmp.Or(kind, a.Kind)) && strings.HasPrefix(a.Hash, hash) {
			return a, nil
		} else if len(others) < 10 {
			others = append(others, fmt.Sprintf("\n  %s  %s", short(a.Kind), plain.Clip(plain.Line(a.URI), 200)))
		}
	}
	return fold.Artifact{}, fmt.Errorf("stored content %w: %s has %s%s", ledger.ErrNotFound, node.ID, plain.Count(len(node.Artifacts), "artifact"), strings.Join(others, ""))
}
