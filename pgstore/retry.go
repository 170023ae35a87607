package pgstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/remedy"
)

// query is work on a connection that is safe to do again.
type query func(ctx context.Context, conn *pgx.Conn) error

// runner finds a connection for a query.
type runner func(ctx context.Context, q query) error

// run is the runner that uses the pool.
func (s *Store) run(ctx context.Context, q query) error {
	return s.retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, s.opts.RetryFor)
		defer cancel()
		conn, err := s.pool.Acquire(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		return q(ctx, conn.Conn())
	})
}

// retry repeats an attempt until it gets an answer, or RetryFor has passed since the first that did not.
func (s *Store) retry(ctx context.Context, attempt func() error) error {
	var since time.Time
	warned := false
	for pause := 5 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 500*time.Millisecond) {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		if !transient(err) {
			return s.explain(err)
		}
		if since.IsZero() {
			since = time.Now()
		}
		away := time.Since(since)
		if away >= s.opts.RetryFor {
			return fmt.Errorf("%s did not answer for %s: %s", s.place, s.opts.RetryFor, cause(err))
		}
		if away > time.Second && !warned {
			warned = true
			s.warn("%s does not answer (%s); trying for up to %s", s.place, cause(err), s.opts.RetryFor)
		}
		select { // at random, so that a fleet does not come back all at once
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// The SQLSTATE codes that are acted on.
const (
	codeReadOnly     = "25006"
	codeNoPrivilege  = "42501"
	codeNoTable      = "42P01"
	codeNoDatabase   = "3D000"
	codeLockTimedOut = "55P03"
)

func code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// transient reports whether an error is the connection's or the server's, so that the same query may yet succeed.
func transient(err error) bool {
	if errors.Is(err, eventlog.ErrLocked) {
		return false
	}
	switch code := code(err); code {
	case "":
		_, network := errors.AsType[net.Error](err)
		return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) || pgconn.Timeout(err)
	case "25P03", "53300", "40001", codeLockTimedOut: // thrown out as idle; too many clients; a standby's conflict; a table is locked
		return true
	default: // a broken connection, or a server that stops, crashed, or starts
		return code != "08P01" && strings.HasPrefix(code, "08") || strings.HasPrefix(code, "57P")
	}
}

// cause returns an error's message without the driver's list of every address and mode that it tried.
func cause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	return err.Error()
}

// explain wraps an error of the server in the matching error of package eventlog.
func (s *Store) explain(err error) error {
	switch code := code(err); {
	case code == "":
		return err
	case code == codeReadOnly:
		return fmt.Errorf("%s is %w: %s", s.place, eventlog.ErrReadOnly, cause(err))
	case code == codeNoDatabase:
		err = fmt.Errorf("%s %w: %s", s.place, eventlog.ErrNotFound, cause(err))
		return remedy.Run(err, "create it", "createdb", "NAME")
	case code == codeNoPrivilege || strings.HasPrefix(code, "28"):
		return fmt.Errorf("%w by %s: %s", eventlog.ErrDenied, s.place, cause(err))
	default:
		return fmt.Errorf("%s: %s (SQLSTATE %s)", s.place, cause(err), code)
	}
}
