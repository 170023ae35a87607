package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/cmd/internal/viewer"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// anyPort is the address of a bare --serve: a free port on loopback.
const anyPort = "auto"

const defaultPage = "foldlog.html"

func (a *app) viewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "view [ID]", Short: "See the history in a browser: as one HTML file, or live", Example: "  foldlog view --serve", GroupID: service.TopicRead,
	}
	file := cmd.Flags().StringP("output", "o", "", "write the page to this `FILE`, or - for stdout; default foldlog.html")
	serve := &serveFlag{flags: cmd.Flags()}
	cmd.Flags().VarPF(serve, "serve", "", "serve the page, live, at `ADDR`: a PORT on loopback, or HOST:PORT").NoOptDefVal = anyPort
	dir := cmd.Flags().String("project", "", "with --serve, also show the files that git tracks in `DIR`, each with the reasons for its lines")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.view(cmd.Context(), serve.takeAddress(args), *file, *dir, serve)
	}
	return cmd
}

func (a *app) view(ctx context.Context, args []string, file, dir string, serve *serveFlag) error {
	if len(args) > 1 {
		return service.Usage("expected at most one id, and got %s; an address is PORT or HOST:PORT", strings.Join(args, " and "))
	}
	if serve.given && file != "" {
		return service.Usage("choose one of --output and --serve")
	}
	if dir != "" && !serve.given {
		return service.Usage("--project needs --serve: a file holds no project's code")
	}
	s := a.start(service.Shell)
	if dir != "" {
		work, err := project.Open(ctx, dir)
		if err != nil {
			return err
		}
		s.Project = work.Top
	}
	opts, err := a.firstPage(ctx, s, args)
	switch {
	case err != nil:
		return err
	case serve.given:
		return a.serveView(ctx, serve.address, opts)
	case file != "":
		return a.exportView(ctx, file, opts)
	}
	if err := a.exportView(ctx, defaultPage, opts); err != nil {
		return err
	}
	_, _ = project.Exclude(ctx, ".", defaultPage) // it holds the whole history, which `git add .` should not publish
	return nil
}

// firstPage has the viewer open on the overview, a node, a fact or an entity.
func (a *app) firstPage(ctx context.Context, s *service.Service, args []string) (viewer.Options, error) {
	opts := viewer.Options{At: a.at}
	if len(args) == 0 {
		_, err := service.Do(ctx, s, service.List{Limit: 1}) // what cannot be read is refused before anything is served
		return opts, err
	}
	found, err := service.Do(ctx, s, service.Show{ID: fold.ID(args[0])})
	switch {
	case err != nil:
	case found.Node != nil:
		opts.Start = found.Node.ID
	case found.Fact.Entity != "" && found.Fact.Status == memory.Live:
		opts.Memo = found.Fact.Entity
	default:
		opts.Memo = found.Fact.ID
	}
	return opts, err
}

// serveFlag is --serve, whose address may be left out, or follow after a space.
type serveFlag struct {
	flags   *pflag.FlagSet
	given   bool
	address string
	next    int // the place of the argument that follows the flag
}

func (f *serveFlag) String() string { return f.address }
func (f *serveFlag) Type() string   { return "string" }

func (f *serveFlag) Set(address string) error {
	f.given, f.address, f.next = true, address, f.flags.NArg()
	return nil
}

// takeAddress returns the arguments without the one, if any, that is the address.
func (f *serveFlag) takeAddress(args []string) []string {
	if f.address != anyPort || f.next >= len(args) {
		return args
	}
	next := args[f.next]
	if _, err := strconv.Atoi(next[strings.LastIndex(next, ":")+1:]); err != nil {
		return args
	}
	f.address = next
	return slices.Delete(slices.Clone(args), f.next, f.next+1)
}

func (a *app) serveView(ctx context.Context, address string, opts viewer.Options) error {
	if address == anyPort {
		address = "0"
	}
	at, err := resolve(address)
	if err != nil {
		return err
	}
	if !at.IP.IsLoopback() {
		shown := "the whole history"
		if a.service.Project != "" {
			shown += " and the project's files"
		}
		a.warn("anyone who can reach " + at.String() + " can read " + shown + "; there is no password")
	}
	listener, err := a.listen(at, "/")
	if err != nil {
		return err
	}
	a.note("Serving, read-only. Ctrl-C stops.")
	return viewer.Serve(ctx, listener, at.host, a.service, opts)
}

func (a *app) exportView(ctx context.Context, file string, opts viewer.Options) error {
	if file == "-" && a.json {
		return service.Usage("--json needs a file for the page")
	}
	if err := mayHoldPage(file); err != nil {
		return err
	}
	var page bytes.Buffer
	leftOut, err := viewer.Export(ctx, &page, a.service, opts)
	if err != nil {
		return err
	}
	if len(leftOut) > 0 {
		a.warn("the page leaves out " + strings.Join(leftOut, "; ") + ". `foldlog view --serve` has no such bounds")
	}
	if file == "-" {
		_, err = page.WriteTo(a.out)
		return err
	}
	if err := durable.WriteFile(file, page.Bytes(), 0o644); err != nil {
		return err
	}
	written := struct {
		File    string   `json:"file"`
		LeftOut []string `json:"left_out"`
	}{file, leftOut}
	a.print(&service.Answer{Value: written, Print: func(out *screen.Screen) { out.Line("%s", file) }})
	return nil
}

// mayHoldPage keeps a slip of the hand from replacing a log, or anything else that is not a page.
func mayHoldPage(file string) error {
	info, err := os.Lstat(file)
	if file == "-" || err != nil {
		return nil // writing says what is wrong, if anything is
	}
	isPage := slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(file)))
	if !info.Mode().IsRegular() || !isPage && info.Size() > 0 {
		return fmt.Errorf("%s %w and is not an .html file; name another, or - for stdout", file, ledger.ErrExists)
	}
	return nil
}
