package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Pooler starts a PgBouncer in front of the server, with the given lines of settings,
// and returns the URL of a new database through it. Without PgBouncer the test skips, or in CI fails.
func (s *Server) Pooler(t testing.TB, settings ...string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("pgbouncer is not installed")
	}
	require.NoError(t, err)
	dir, err := os.MkdirTemp(s.dir, "pooler-")
	require.NoError(t, err)
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := probe.Addr().(*net.TCPAddr)

	config, users := filepath.Join(dir, "pgbouncer.ini"), filepath.Join(dir, "users")
	require.NoError(t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", "tester", s.Password), 0o600))
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "[databases]\n* = host=127.0.0.1 port=%d\n[pgbouncer]\n"+
		"listen_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = %s\n%s\n",
		s.port, address.Port, users, strings.Join(settings, "\n")), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command(program, config)
	cmd.Dir, cmd.Stderr = dir, log
	cmd.SysProcAttr, err = unprivileged(dir, config, users)
	require.NoError(t, err)
	require.NoError(t, probe.Close())
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	// Its own log says that it is ready. Trying the port might reach a stranger.
	require.Eventually(t, func() bool {
		said, _ := os.ReadFile(log.Name())
		return strings.Contains(string(said), "listening on "+address.String())
	}, 20*time.Second, 10*time.Millisecond, "pgbouncer did not start")
	return strings.Replace(s.Database(t), s.Addr(), address.String(), 1)
}
