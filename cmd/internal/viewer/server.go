package viewer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Serve shows a ledger, live and read-only, until ctx ends. Requests must be
// addressed to loopback, to the listener's own address, or to the given host name.
func Serve(ctx context.Context, listener net.Listener, host string, source *service.Service, opts Options) error {
	s := &http.Server{Handler: &server{service: source, opts: opts, host: host}, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	if err := s.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type server struct {
	service *service.Service
	opts    Options
	host    string

	mu   sync.Mutex
	last *view
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Content-Security-Policy", "frame-ancestors 'none'")
	question, isAPI := strings.CutPrefix(r.URL.Path, "/api/")
	switch {
	case !s.ours(r):
		http.Error(w, "foldlog does not serve this host name; use the address that it printed, or give the name to --serve", http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the viewer is read-only", http.StatusMethodNotAllowed)
	case r.URL.Path == "/":
		header.Set("Content-Type", "text/html; charset=utf-8")
		_ = writePage(w, nil) // fails only if the browser has gone
	case !isAPI:
		http.NotFound(w, r)
	default:
		// A refusal is an answer for the page to show; as an HTTP error, browsers would log it as a fault of the page.
		var reply struct {
			Answer any    `json:"answer"`
			Error  string `json:"error,omitempty"`
		}
		v, err := s.current(r.Context(), question == "summary")
		if err == nil {
			reply.Answer, err = v.answer(r.Context(), question, r.URL.Query())
			err = cmp.Or(err, v.g.Err())
		}
		if err != nil {
			reply.Answer, reply.Error = nil, remedy.Explain(err)
		}
		header.Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply)
	}
}

// ours refuses a name that someone else may have pointed at this machine, so that their page cannot read ours.
func (s *server) ours(r *http.Request) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if strings.EqualFold(name, "localhost") || name != "" && strings.EqualFold(name, s.host) {
		return true
	}
	ip, err := netip.ParseAddr(name)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return err == nil && (ip.IsLoopback() || local != nil && ip.Unmap() == local.AddrPort().Addr().Unmap())
}

// current catches up with the log when the page polls, so that the answers between two polls agree.
func (s *server) current(ctx context.Context, polled bool) (*view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last != nil && !polled {
		return s.last, nil
	}
	v, err := newView(context.WithoutCancel(ctx), s.service, s.opts, s.last) // it outlives the request
	if err == nil {
		s.last = v
	}
	return v, err
}

func (v *view) answer(ctx context.Context, question string, q url.Values) (any, error) {
	number := func(name string) int {
		n, _ := strconv.Atoi(q.Get(name))
		return max(0, n)
	}
	id, at, limit := fold.ID(q.Get("id")), fold.ID(q.Get("at")), min(cmp.Or(number("limit"), 50), math.MaxInt32)
	switch question {
	case "summary":
		return v.summary(), nil
	case "report":
		a, err := v.overview.account(q.Get("period"))
		return a.withSeries(limit), err
	case "list":
		found, err := v.overview.list(q.Get("period"), q.Get("name"))
		return found.first(limit), err
	case "track":
		return v.track(ctx, id)
	case "statuses":
		return v.statuses(q.Get("kind")), nil
	case "lacking":
		return v.lacking(ctx, q.Get("page"), q["id"])
	case "files":
		return v.files(ctx, q.Get("q"), limit)
	case "blame":
		return v.blame(ctx, q.Get("path"))
	case "runs":
		return v.runs(number("page"))
	case "story":
		return v.moment(ctx, id, at)
	case "crowd":
		stop, err := v.stopOf(at)
		if err != nil {
			return nil, err
		}
		return v.crowds(ctx, v.graphAt(stop), id, []crowd{{Role: q.Get("role"), Kind: q.Get("kind")}}, limit)
	case "search":
		return v.search(ctx, query{words: q.Get("q"), kind: q.Get("kind"), status: q.Get("status"), limit: limit})
	case "content":
		return v.content(ctx, q.Get("hash")), nil
	case "facets":
		cards, err := v.cards()
		return facetsOf(cards), err
	case "cards":
		return v.recall(ctx, cardQuery{q.Get("q"), q.Get("kind"), q.Get("tag"), q.Get("entities") == "true", q.Get("review") == "true", limit})
	case "memo":
		return v.recollection.memo(ctx, q.Get("name"))
	}
	return nil, fmt.Errorf("question %q %w", question, eventlog.ErrNotFound)
}

// lacking returns those of some ids that a kind of page has nothing to show for, so that no link leads there.
func (v *view) lacking(ctx context.Context, page string, ids []string) (lacking []string, err error) {
	var files []string
	if page == "file" && len(ids) > 0 {
		files, err = v.service.TrackedFiles(ctx, ids...)
	}
	return slices.DeleteFunc(append([]string{}, ids...), func(id string) bool {
		switch page {
		case "node":
			_, exists := v.g.Kind(fold.ID(id))
			return exists
		case "memo":
			_, err := service.Do(ctx, v.service, service.ShowFact{ID: id})
			return err == nil && v.recollection.isOpen()
		}
		return slices.Contains(files, id)
	}), err
}
