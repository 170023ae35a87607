// Command release builds the archives that users unpack. Run it from the checkout's top:
//
//	go run ./cmd/internal/release [-version V] [-o DIR] [OS/ARCH]...
package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

const command = "./cmd/foldlog"

func main() {
	version := flag.String("version", "", "what --version prints; by default what git describes")
	out := flag.String("o", "dist", "the folder for the archives")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = allTargets
	}
	if err := release(*version, *out, targets); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(version, out string, targets []string) error {
	if version == "" {
		described, _ := exec.Command("git", "describe", "--tags", "--always", "--dirty").Output()
		version = cmp.Or(strings.TrimSpace(string(described)), "devel")
	}
	if strings.ContainsAny(version, " \t\n/\\'\"") {
		return fmt.Errorf("the version %q cannot be part of a file's name", version)
	} else if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		name, archive, err := build(version, target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		} else if err := os.WriteFile(filepath.Join(out, name), archive, 0o666); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

func build(version, target string) (name string, archive []byte, err error) {
	system, arch, _ := strings.Cut(target, "/")
	scratch, err := os.MkdirTemp("", "foldlog-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	goFor := func(args ...string) ([]byte, error) {
		cmd := exec.Command("go", args...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
		return cmd.Output()
	}
	name = fmt.Sprintf("foldlog_%s_%s_%s", version, system, arch)
	top := filepath.Join(scratch, name)
	if err := os.CopyFS(filepath.Join(top, "docs"), os.DirFS("docs")); err != nil {
		return "", nil, err
	}
	stamp := "-ldflags=-s -w -X github.com/foldlog/foldlog/cmd/internal/cli.released=" + version
	if _, err := goFor("build", "-trimpath", stamp, "-o", top+string(filepath.Separator), command); err != nil {
		return "", nil, err
	}
	modules, err := goFor("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", command)
	if err != nil {
		return "", nil, err
	} else if err := addNotices(top, modules); err != nil {
		return "", nil, err
	}
	if system == "windows" {
		archive, err = zipped(os.DirFS(scratch))
		return name + ".zip", archive, err
	}
	archive, err = tarred(os.DirFS(scratch))
	return name + ".tar.gz", archive, err
}

// addNotices adds the README, our licence, and those of the modules in the binary, as they require.
func addNotices(top string, modules []byte) error {
	for _, name := range [...]string{"README.md", "LICENSE"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		} else if err := os.WriteFile(filepath.Join(top, name), text, 0o644); err != nil {
			return err
		}
	}
	var notices bytes.Buffer
	for _, module := range slices.Compact(slices.Sorted(strings.Lines(string(modules)))) {
		path, dir, _ := strings.Cut(strings.TrimSpace(module), " ")
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if name := strings.ToUpper(entry.Name()); entry.IsDir() || !strings.Contains(name, "LICEN") && !strings.HasPrefix(name, "COPYING") && !strings.HasPrefix(name, "NOTICE") {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return err
			}
			fmt.Fprintf(&notices, "== %s: %s\n\n%s\n", path, entry.Name(), text)
		}
	}
	return os.WriteFile(filepath.Join(top, "THIRD_PARTY_LICENSES"), notices.Bytes(), 0o644)
}
