package live

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

var (
	clientsDir = flag.String("clients", "", "the folder into which .ci/clients installed the coding agents")
	binDir     = flag.String("bin", "", "set by the tests themselves: the folder that holds foldlog")
)

// TestMain builds foldlog, which may need the network, and then runs the tests again without one.
func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	switch {
	case *clientsDir == "":
	case *binDir == "":
		err = rerunOffline()
		if err == nil {
			return
		}
	default:
		err = raiseLoopback()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func rerunOffline() error {
	bin, err := os.MkdirTemp("", "foldlog-live-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	output, err := exec.Command("go", "build", "-o", filepath.Join(bin, "foldlog"), "../../foldlog").CombinedOutput()
	if err != nil {
		return fmt.Errorf("building foldlog: %w\n%s", err, output)
	}
	tests := exec.Command(os.Args[0], append(os.Args[1:], "-bin", bin)...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Getuid() != 0 {
		tests.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		tests.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		tests.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := tests.Run(); err != nil {
		return fmt.Errorf("the tests in a network namespace: %w", err)
	}
	return nil
}

// raiseLoopback refuses to go on if any other interface is up.
func raiseLoopback() error {
	all, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, device := range all {
		if device.Flags&net.FlagUp != 0 && device.Flags&net.FlagLoopback == 0 {
			return errors.New("the clients may only run with no network, and " + device.Name + " is up")
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
