package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
	var file string
	var serve serveFlag
	cmd := a.reading(spec{use: "view [ID]", short: "See the history in a browser: as one HTML file, or live", example: "view --serve", args: cobra.ArbitraryArgs},
		func(ctx context.Context, g *fold.Graph, args []string) error {
			opts := viewer.Options{At: a.at}
			switch args = serve.takeAddress(args); {
			case len(args) > 1:
				return usage("expected at most one id, and got %s; an address is PORT or HOST:PORT", strings.Join(args, " and "))
			case serve.given && file != "":
				return usage("choose one of --output and --serve")
			case len(args) == 1:
				if err := a.startView(ctx, g, args[0], &opts); err != nil {
					return err
				}
			}
			if serve.given {
				return a.serveView(ctx, serve.address, opts)
			} else if file != "" {
				return a.exportView(ctx, file, opts)
			} else if err := a.exportView(ctx, defaultPage, opts); err != nil {
				return err
			}
			_, _ = project.Exclude(ctx, ".", defaultPage) // it holds the whole history, which `git add .` should not publish
			return nil
		})
	serve.flags = cmd.Flags()
	serve.flags.StringVarP(&file, "output", "o", "", "write the page to this `FILE`, or - for stdout; default foldlog.html")
	serve.flags.VarPF(&serve, "serve", "", "serve the page, live, at `ADDR`: a PORT on loopback, or HOST:PORT").NoOptDefVal = anyPort
	return cmd
}

// startView has the page open on a node, or else on a fact or an entity.
func (a *app) startView(ctx context.Context, g *fold.Graph, name string, opts *viewer.Options) error {
	_, absent := g.Require(fold.ID(name))
	if absent == nil {
		opts.Start = fold.ID(name)
		return nil
	}
	found, err := a.factInstead(ctx, name, absent)
	if opts.Memo = found.ID; found.Entity != "" && found.Status == memory.Live {
		opts.Memo = found.Entity
	}
	return err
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
		address = ":0"
	} else if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return usage("--serve needs PORT or HOST:PORT, with a port up to 65535, and got %q", strings.TrimPrefix(address, ":"))
	}
	host = cmp.Or(host, "127.0.0.1")
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return err
	}
	defer listener.Close()
	bound := listener.Addr().(*net.TCPAddr)
	if !bound.IP.IsLoopback() {
		a.warn("anyone who can reach " + bound.String() + " can read the whole history; there is no password")
	}
	if bound.IP.IsUnspecified() {
		host = "localhost"
	}
	served := struct {
		URL string `json:"url"`
	}{"http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)) + "/"}
	if err := cmp.Or(result(a, served, func() { a.printf("%s", served.URL) }), a.out.Flush()); err != nil {
		return err
	}
	a.note("Serving, read-only. Ctrl-C stops.")
	return viewer.Serve(ctx, listener, host, a.ledger, opts)
}

func (a *app) exportView(ctx context.Context, file string, opts viewer.Options) error {
	if file == "-" && a.json {
		return usage("--json needs a file for the page")
	} else if err := mayHoldPage(file); err != nil {
		return err
	}
	var page bytes.Buffer
	leftOut, err := viewer.Export(ctx, &page, a.ledger, opts)
	if err != nil {
		return err
	} else if len(leftOut) > 0 {
		a.warn("the page leaves out " + strings.Join(leftOut, "; ") + ". `foldlog view --serve` has no such bounds")
	}
	if file == "-" {
		_, err = page.WriteTo(a.out)
		return err
	} else if err := durable.WriteFile(file, page.Bytes(), 0o644); err != nil {
		return err
	}
	written := struct {
		File    string   `json:"file"`
		LeftOut []string `json:"left_out"`
	}{file, leftOut}
	return result(a, written, func() { a.printf("%s", file) })
}

// mayHoldPage keeps a slip of the hand from replacing a log, or anything else that is not a page.
func mayHoldPage(file string) error {
	info, err := os.Lstat(file)
	if file == "-" || err != nil {
		return nil // writing says what is wrong, if anything is
	}
	if isPage := slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(file))); !info.Mode().IsRegular() || !isPage && info.Size() > 0 {
		return fmt.Errorf("%s %w and is not an .html file; name another, or - for stdout", file, ledger.ErrExists)
	}
	return nil
}
