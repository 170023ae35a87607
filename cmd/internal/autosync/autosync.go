// Package autosync keeps a clone in step with its remote, with no daemon.
//
// Whoever wants a sync leaves a request in the repo's local folder, and starts a
// process unless one is at work. That process syncs until no request is left, and
// exits. So a burst of writes shares a few syncs, and nobody waits for the network.
package autosync

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/remedy"
)

// startTime is how long a process may take from its start until it takes up a request.
const startTime = 5 * time.Second

// Notes are the files about the syncs of one work tree.
type Notes struct {
	mode    string // for all the work trees of a clone
	request string // exists while a sync is wanted and has not begun
	working string // is locked by the process at work, and touched as each sync begins
	outcome string
}

// Of returns the notes of a repo, which must be a git repository.
func Of(repo *gitstore.Repo) Notes {
	own, shared := repo.LocalDirs()
	return Notes{
		mode:    filepath.Join(shared, "autosync"),
		request: filepath.Join(own, "sync-wanted"),
		working: filepath.Join(own, "sync-working"),
		outcome: filepath.Join(own, "sync.json"),
	}
}

// Mode is what a clone does by itself.
type Mode string

// The modes.
const (
	Off     Mode = "off"
	On      Mode = "on"
	Receive Mode = "receive" // it takes in the remote's records, and pushes none
)

// Mode returns the clone's mode.
func (n Notes) Mode() Mode {
	text, _ := os.ReadFile(n.mode)
	if mode := Mode(bytes.TrimSpace(text)); mode == On || mode == Receive {
		return mode
	}
	return Off
}

// SetMode sets the clone's mode.
func (n Notes) SetMode(mode Mode) error { return durable.WriteFile(n.mode, []byte(mode+"\n"), 0o666) }

// Outcome is how the syncs so far have ended.
type Outcome struct {
	SyncedMS int64  `json:"synced_ms"` // when one last succeeded; 0 if none has
	TriedMS  int64  `json:"tried_ms"`  // when one last ended
	Error    string `json:"error"`     // of that one
	// Warnings are what the syncs in the background had to say, since the last in the foreground.
	Warnings []string `json:"warnings,omitempty"`
}

// Last returns the outcome so far.
func (n Notes) Last() (o Outcome) {
	data, _ := os.ReadFile(n.outcome)
	_ = json.Unmarshal(data, &o) // without it, the copy counts as stale
	return o
}

// Record keeps the outcome of a sync.
func (n Notes) Record(err error, warnings []string) {
	o := Outcome{SyncedMS: n.Last().SyncedMS, TriedMS: time.Now().UnixMilli(), Warnings: warnings}
	if err == nil {
		o.SyncedMS = o.TriedMS
	} else {
		o.Error = remedy.Line(err)
	}
	data, _ := json.Marshal(o)
	_ = durable.WriteFile(n.outcome, data, 0o666) // without it, the next read syncs again
}

// Request asks for a sync that begins after now. If no process is there to do it,
// it starts the command, which must call [Notes.Serve] and may outlive this process.
func (n Notes) Request(command *exec.Cmd) error {
	if age := time.Since(changed(n.request)); age >= 0 && age < startTime {
		return nil
	}
	if err := touch(n.request); err != nil {
		return err
	}
	if n.isWorking() {
		return nil
	}
	command.Env = append(command.Environ(), "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never")
	command.SysProcAttr = detached()
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Wait() }()
	return nil
}

// Serve calls sync until no request is left, unless another process is doing so.
func (n Notes) Serve(sync func()) error {
	// A request that came just before the lock was released started no process, so look again after.
	for !changed(n.request).IsZero() {
		turn := flock.New(n.working, flock.SetPermissions(0o666))
		ctx, cancel := context.WithTimeout(context.Background(), time.Second) // others take it for a moment, to look
		locked, _ := turn.TryLockContext(ctx, 5*time.Millisecond)
		cancel()
		if !locked {
			return nil
		}
		now := time.Now()
		_ = os.Chtimes(n.working, now, now)
		err := os.Remove(n.request)
		if err == nil {
			sync()
		}
		_ = turn.Close()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Await waits for the requested syncs to end, and reports whether they have.
// It does not wait for one that has already taken longer than patience.
func (n Notes) Await(ctx context.Context, patience time.Duration) bool {
	deadline := time.Now().Add(patience)
	for {
		requested := !changed(n.request).IsZero()
		working := n.isWorking()
		if !requested && !working {
			return true
		}
		if working && time.Since(changed(n.working)) > patience+time.Second || time.Now().After(deadline) || ctx.Err() != nil {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (n Notes) isWorking() bool {
	turn := flock.New(n.working, flock.SetPermissions(0o666))
	defer turn.Close()
	free, err := turn.TryRLock()
	return err == nil && !free
}

// changed returns when a file last changed, or the zero time if it is absent.
func changed(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func touch(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte("\n"), 0o666)
}
