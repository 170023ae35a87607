package cli

import (
	"cmp"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
)

// place is where a server listens, with the name that it was given by.
type place struct {
	*net.TCPAddr
	host string
}

// resolve reads PORT, which is on loopback, or HOST:PORT.
func resolve(address string) (place, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return place{}, service.Usage("an address is PORT or HOST:PORT, with a port up to 65535, and not %q", strings.TrimPrefix(address, ":"))
	}
	host = cmp.Or(host, "127.0.0.1")
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, port))
	if err == nil && resolved.IP.IsUnspecified() {
		host = "localhost"
	}
	return place{resolved, host}, err
}

// listen starts to listen, and prints the URL, which ends in path.
func (a *app) listen(at place, path string) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", at.TCPAddr)
	if err != nil {
		return nil, err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	served := struct {
		URL string `json:"url"`
	}{"http://" + net.JoinHostPort(at.host, port) + path}
	a.print(&service.Answer{Value: served, Print: func(out *screen.Screen) { out.Line("%s", served.URL) }})
	if err := a.out.Flush(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
