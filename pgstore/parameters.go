package pgstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// parameters are those of a URL that the driver does not know. It would send
// them to the server as settings, so each is removed as it is read.
type parameters map[string]string

func (p parameters) take(name string) string {
	value := p[name]
	delete(p, name)
	return value
}

// takeTimes reads foldlog's own parameters.
func (p parameters) takeTimes(opts *Options) error {
	for name, option := range map[string]*time.Duration{"retry_for": &opts.RetryFor, "stall_after": &opts.StallAfter, "lock_wait": &opts.LockWait} {
		if _, given := p[name]; !given {
			continue
		}
		value, err := time.ParseDuration(p.take(name))
		if err != nil || value <= 0 {
			return badURL(name + " must be a time such as 30s")
		}
		*option = value
	}
	return nil
}

// applyLibpq gives the effect of the parameters that libpq takes and the driver does not.
func applyLibpq(config *pgconn.Config) error {
	p := parameters(config.RuntimeParams)
	p["application_name"] = cmp.Or(p["application_name"], p.take("fallback_application_name"), "foldlog")
	// These change nothing here: retry_for bounds every wait, servers no longer compress, and GSSAPI is not used.
	for _, name := range []string{"tcp_user_timeout", "sslcompression", "gsslib", "gssdelegation"} {
		p.take(name)
	}
	// To ignore these would be less safe than the URL asks.
	if p.take("gssencmode") == "require" {
		return badURL("gssencmode=require is not supported")
	}
	for _, name := range []string{"sslcrl", "sslcrldir", "requirepeer", "requiressl"} {
		if value := p.take(name); value != "" && value != "0" {
			return badURL(name + " is not supported")
		}
	}
	return cmp.Or(p.applyKeepalives(config), p.applyTLSVersions(config), p.applyHostAddr(config), p.applyBalancing(config))
}

func (p parameters) applyKeepalives(config *pgconn.Config) error {
	numbers := map[string]int{}
	for _, name := range []string{"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"} {
		text := p.take(name)
		if text == "" {
			continue
		}
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return badURL(name + " must be a whole number")
		}
		numbers[name] = int(n)
	}
	if len(numbers) == 0 {
		return nil
	}
	dialer := &net.Dialer{KeepAlive: -1}
	if on, given := numbers["keepalives"]; !given || on != 0 {
		dialer.KeepAliveConfig = net.KeepAliveConfig{
			Enable:   true,
			Idle:     time.Duration(numbers["keepalives_idle"]) * time.Second,
			Interval: time.Duration(numbers["keepalives_interval"]) * time.Second,
			Count:    numbers["keepalives_count"],
		}
	}
	config.DialFunc = dialer.DialContext
	return nil
}

func (p parameters) applyTLSVersions(config *pgconn.Config) error {
	versions := map[string]uint16{"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	lowest, knowsLowest := versions[strings.ToLower(p.take("ssl_min_protocol_version"))]
	highest, knowsHighest := versions[strings.ToLower(p.take("ssl_max_protocol_version"))]
	if !knowsLowest || !knowsHighest {
		return badURL("ssl_min_protocol_version and ssl_max_protocol_version must be a version such as TLSv1.3")
	}
	for _, attempt := range attempts(config) {
		if attempt.TLSConfig != nil {
			attempt.TLSConfig.MinVersion, attempt.TLSConfig.MaxVersion = lowest, highest
		}
	}
	return nil
}

// attempts lists each host with each way of connecting to it, in the order that they are tried.
func attempts(config *pgconn.Config) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
}

// applyHostAddr connects to an address without a look-up. The host's name still serves TLS and ~/.pgpass.
func (p parameters) applyHostAddr(config *pgconn.Config) error {
	address := p.take("hostaddr")
	if address == "" {
		return nil
	}
	if _, err := netip.ParseAddr(address); err != nil {
		return badURL("hostaddr must be one IP address")
	}
	if network, _ := pgconn.NetworkAddress(config.Host, config.Port); network != "tcp" {
		return badURL("hostaddr needs a host name beside it")
	}
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
	return nil
}

// applyBalancing starts at a random host. The attempts at one host keep their order, so TLS is still tried first.
func (p parameters) applyBalancing(config *pgconn.Config) error {
	switch p.take("load_balance_hosts") {
	case "", "disable":
		return nil
	case "random":
	default:
		return badURL("load_balance_hosts must be disable or random")
	}
	all := attempts(config)
	start := rand.IntN(len(all))
	for start > 0 && all[start-1].Host == all[start].Host && all[start-1].Port == all[start].Port {
		start--
	}
	all = append(all[start:], all[:start]...)
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = all[0].Host, all[0].Port, all[0].TLSConfig, all[1:]
	return nil
}
