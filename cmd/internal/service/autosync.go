package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/autosync"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

const (
	// freshFor is how long after a sync a read does not fetch.
	freshFor = 3 * time.Minute
	// readPatience is how long a read waits for a sync, which goes on after it.
	readPatience = 1200 * time.Millisecond
	// recheckAfter keeps a server that has no network from starting a sync for each read.
	recheckAfter = 15 * time.Second
	// syncLimit ends a sync that hangs, as it keeps every other one waiting.
	syncLimit = 2 * time.Minute
	// longRun is how long the records of an open run wait for the run's own commit.
	longRun = time.Hour
)

// repo returns the git repository of the open ledger, or nil if there is none.
func (s *session) repo() *gitstore.Repo {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.ledger == nil || s.ledger.Repo() == nil || s.ledger.Repo().CacheDir() == "" {
		return nil
	}
	return s.ledger.Repo()
}

// syncsInForeground reports a single command that is to wait for its syncs. A server never waits long.
func (c *call) syncsInForeground() bool { return c.Sync && c.Caller == Shell }

// automatic returns the notes of the repo, if it syncs in the background.
func (c *call) automatic() (autosync.Notes, bool) {
	repo := c.repo()
	if repo == nil || c.Program == "" {
		return autosync.Notes{}, false
	}
	notes := autosync.Of(repo)
	return notes, c.Sync || notes.Mode() != autosync.Off
}

// refresh brings in the remote's records before a call.
func (c *call) refresh(ctx context.Context, about About) error {
	if about.syncs {
		return nil
	}
	if !c.syncsInForeground() {
		if about.Reads {
			c.catchUp(ctx)
		}
		return nil
	}
	err := c.syncWithinLimit(ctx)
	if errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrReadOnly) { // there is no remote
		return err
	}
	if err != nil && about.Reads { // a write reports the sync that follows it
		c.warnOfStale(autosync.Of(c.repo()).Last())
	}
	return nil
}

// catchUp syncs a stale copy, if sync is automatic. It waits only briefly, and then warns.
func (c *call) catchUp(ctx context.Context) {
	notes, on := c.automatic()
	if !on || !isStale(notes.Last()) || !c.mayRecheck() {
		return
	}
	c.requestSync(notes)
	notes.Await(ctx, readPatience)
	if last := notes.Last(); isStale(last) {
		c.warnOfStale(last)
	}
}

// fetchBranches looks for branches that other machines have made, if this call syncs, and reports whether it did.
func (s *session) fetchBranches(repo *gitstore.Repo) bool {
	patience := syncLimit
	if !s.Sync {
		patience = readPatience
		if autosync.Of(repo).Mode() == autosync.Off {
			return false
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := repo.Sync(ctx, gitstore.SyncOptions{ReceiveOnly: true})
	if err != nil {
		s.warn("the remote's branches could not be fetched: " + remedy.Line(err))
	}
	return err == nil
}

func isStale(last autosync.Outcome) bool {
	return last.Error != "" || time.Since(time.UnixMilli(last.SyncedMS)).Abs() > freshFor
}

func (s *session) mayRecheck() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.checked) < recheckAfter {
		return false
	}
	s.checked = time.Now()
	return true
}

func (c *call) warnOfStale(last autosync.Outcome) {
	cause := cmp.Or(last.Error, "the remote is slow to answer, and the sync goes on in the background")
	c.warn("this is the local copy, " + describeSynced(last.SyncedMS) + ": " + cause)
}

// publish sends what a call has written, and returns the call's error or else its own.
// A call that failed may still have written, such as a request for approval.
func (c *call) publish(ctx context.Context, about About, failure error) error {
	_, held := errors.AsType[*ledger.HeldError](failure)
	if about.Reads || c.synced || failure != nil && !held && !isPartial(failure) || c.leaveToBatch(ctx, held) {
		return failure
	}
	if !c.syncsInForeground() {
		c.publishLater(ctx, held)
		return failure
	}
	err := c.publishNow(ctx)
	if err == nil {
		return failure
	}
	err = fmt.Errorf("it is recorded here, but not synced: %w", err)
	if failure != nil {
		c.warn(remedy.Line(err))
		return failure
	}
	return partial(err)
}

func (c *call) publishNow(ctx context.Context) error {
	if _, err := c.Ledger(ctx); err != nil {
		return err
	}
	if err := c.commitDue(ctx); err != nil {
		return err
	}
	return c.syncWithinLimit(ctx)
}

// publishLater starts no sync for each step of a run, whose records wait for its commit anyway.
func (c *call) publishLater(ctx context.Context, held bool) {
	notes, on := c.automatic()
	if !on || notes.Mode() == autosync.Receive {
		return
	}
	last := notes.Last()
	if !held && !c.learned && time.Since(time.UnixMilli(last.TriedMS)) < freshFor {
		g, err := c.ledger.Graph(ctx)
		if err != nil || inOpenRun(g, g.Events()) {
			return
		}
	}
	if last.Error != "" {
		c.warn("the last sync failed, and is being tried again: " + last.Error)
	}
	c.requestSync(notes)
}

// inOpenRun reports whether an event belongs to a run that has not finished.
func inOpenRun(g *fold.Graph, seq int) bool {
	event, _ := g.EventAt(seq)
	run, ok := g.Run(event.RunID)
	return ok && run.Finished == nil
}

func (c *call) requestSync(notes autosync.Notes) {
	command := exec.Command(c.Program, "--directory", c.repo().Dir(), "--store", noStore, "sync", "--queued")
	command.Dir = c.repo().Dir()
	command.Env = append(command.Environ(), "FOLDLOG_BRANCH=")
	if err := notes.Request(command); err != nil {
		c.warn("no sync could be started in the background: " + err.Error())
	}
}

// syncQueued is one sync in the background, where only status can tell what it has to say.
func (c *call) syncQueued(ctx context.Context) {
	const mostWarnings = 20
	notes := autosync.Of(c.repo())
	warnings := notes.Last().Warnings
	err := c.commitDue(ctx)
	err = cmp.Or(err, c.syncWithinLimit(ctx))
	for _, warning := range c.warnings() {
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	notes.Record(err, warnings[max(0, len(warnings)-mostWarnings):])
}

func (c *call) syncWithinLimit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncLimit)
	defer cancel()
	receiveOnly := !c.syncsInForeground() && autosync.Of(c.ledger.Repo()).Mode() == autosync.Receive
	_, err := c.syncNow(ctx, gitstore.SyncOptions{ReceiveOnly: receiveOnly})
	return err
}

// commitDue commits what is recorded, unless all of it can wait for the commit of a run that is still open.
func (c *call) commitDue(ctx context.Context) error {
	due, err := c.isCommitDue(ctx)
	if due {
		_, err = c.ledger.Commit(ctx)
	}
	return err
}

func (c *call) isCommitDue(ctx context.Context) (bool, error) {
	if c.syncsInForeground() {
		return true, nil
	}
	status, err := c.ledger.Repo().Status()
	if err != nil || status.UncommittedFacts > 0 || status.UncommittedEvents == 0 {
		return status.UncommittedFacts > 0, err
	}
	g, err := c.ledger.Graph(ctx)
	if err != nil {
		return false, err
	}
	for seq := max(1, g.Events()-status.UncommittedEvents+1); seq <= g.Events(); seq++ {
		event, _ := g.EventAt(seq)
		if !inOpenRun(g, seq) || time.Since(time.UnixMilli(event.TimeMS)) > longRun {
			return true, nil
		}
	}
	waiting, err := Approvals{}.do(ctx, &call{Service: c.Service, graph: g})
	return len(waiting) > 0, err
}

// freshness is how a copy stands against its remote.
type freshness struct {
	Automatic autosync.Mode `json:"automatic"`
	SyncedMS  int64         `json:"synced_ms"` // 0 if it never was
	Error     string        `json:"error"`     // of the last try
}

func (c *call) freshness(repo *gitstore.Repo) *freshness {
	notes := autosync.Of(repo)
	last := notes.Last()
	for _, warning := range last.Warnings {
		c.warn("a sync in the background said: " + warning)
	}
	return &freshness{notes.Mode(), last.SyncedMS, last.Error}
}

func (f freshness) String() string {
	text := map[autosync.Mode]string{autosync.Off: "manual, ", autosync.On: "automatic, ", autosync.Receive: "receives automatically, "}[f.Automatic]
	text += describeSynced(f.SyncedMS)
	if f.Error != "" {
		text += "; the last try failed: " + f.Error
	}
	return text
}

func describeSynced(ms int64) string {
	age := time.Since(time.UnixMilli(ms))
	switch {
	case ms == 0:
		return "with no sync on record"
	case age < time.Minute:
		return "last synced under a minute ago"
	case age < 2*time.Hour:
		return "last synced " + plain.Count(int(age.Minutes()), "minute") + " ago"
	case age < 48*time.Hour:
		return "last synced " + plain.Count(int(age.Hours()), "hour") + " ago"
	}
	return "last synced " + plain.Count(int(age.Hours()/24), "day") + " ago"
}
