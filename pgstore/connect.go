package pgstore

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/foldlog/foldlog/eventlog"
)

// configure reads a URL. Its errors never quote it: in a malformed one, any part may be the password.
func (s *Store) configure(url string) (*pgxpool.Config, error) {
	url = strings.TrimSpace(url)
	if err := checkURL(url); err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, badURL(parseFault(err))
	}
	conn := config.ConnConfig
	if err := cmp.Or(parameters(conn.RuntimeParams).takeTimes(&s.opts), applyLibpq(&conn.Config)); err != nil {
		return nil, err
	}
	s.opts.fillDefaults()
	s.place = fmt.Sprintf("postgres://%s@%s/%s", conn.User, net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port))), conn.Database)

	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, min(s.opts.RetryFor, 10*time.Second))
	// One connection holds the lock and one reads meanwhile. A fleet multiplies whatever is set here.
	if config.MaxConns < 2 || !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = 2
	}
	config.MaxConnIdleTime = time.Minute
	config.AfterConnect = (&sessions{store: s}).setUp
	return config, nil
}

func badURL(why string) error { return fmt.Errorf("%w store URL: %s", eventlog.ErrInvalid, why) }

const encodeIt = "write @ / ? # % and spaces in a password as %40 %2F %3F %23 %25 %20, or pass it in $PGPASSWORD"

// checkURL refuses a URL in which part of a password would be taken for the host or the database, and shown.
func checkURL(url string) error {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return badURL("it must look like postgres://USER@HOST:PORT/DATABASE")
	}
	// These parameters may hold an @, as in user=worker@server.
	rest = regexp.MustCompile(`[?&](?:user|password|application_name)=[^&]*`).ReplaceAllString(rest, "?")
	at := strings.LastIndexByte(rest, '@')
	if at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return badURL("it has a stray @; " + encodeIt)
	}
	return nil
}

// parseFault says why a URL did not parse. It uses the driver's message only for a TLS error, which holds no password.
func parseFault(err error) string {
	if parse, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		cause := parse.Unwrap()
		if cause != nil && strings.Contains(parse.Error(), "failed to configure TLS") {
			return cause.Error()
		}
	}
	return "its port or a parameter cannot be read; " + encodeIt
}
