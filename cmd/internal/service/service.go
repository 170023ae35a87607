package service

import (
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// Config says where a service works, and for whom. What is left empty comes from the environment.
type Config struct {
	Dir, Store, Agent string
	Log               string // a bare log to read, or - for Stdin
	Branch            string // the branch to work on, whichever the repo has checked out
	NoCache, Redact   bool
	Sync              bool          // sync around each call, whether or not the repo does so automatically
	RetryFor          time.Duration // how long to wait for a store that is away; zero is its default

	Caller Caller
	// Project is the one git work tree that a model's patches may be read from and checked against.
	Project string
	// Actor is who writes, unless a call names another.
	Actor string
	// Run is the run for calls that name none, unless this service has started exactly one that is still open.
	Run ledger.ID

	// Program is the foldlog command, which automatic sync starts. Without it, nothing syncs in the background.
	Program string

	// Stdin, Stdout and Stderr are the shell's, for a log on stdin and for commands that are run.
	Stdin    io.Reader
	Stdout   io.Writer
	Stderr   io.Writer
	Warn     func(message string)
	Note     func(message string) // for what a person should know, though nothing is wrong
	Progress func(step string, done, total int64)
}

// Scope is what any one call may set.
type Scope struct {
	Run   ledger.ID `key:"run" model:"the open run to write in, or none; needed only if several are open"`
	Actor string    `key:"actor" closed:"you write only as yourself; a person records their own decisions"`
	At    string    `key:"at"`

	// Graph pins the graph to read, for a caller whose answers must agree with each other.
	// It is one from [Service.Graph], or a past state of that.
	Graph *fold.Graph
	// Printed says that only the text for people is wanted, so the result may leave out what only its JSON holds.
	Printed bool
}

// Service carries out requests for one client. It opens what they need when they
// first do, and is safe for concurrent use.
type Service struct {
	*session
	scope Scope
}

// session is what all the scopes of a service share.
type session struct {
	Config

	opening sync.Mutex
	ledger  *ledger.Ledger
	memory  *memory.Memory
	spool   string // the folder with the temporary copy of a log on stdin

	mu      sync.Mutex
	started []ledger.ID // the runs that this service started, until they are seen to have finished
	warned  []string
	checked time.Time // when a read last asked whether the copy is stale

	notedDefault sync.Once
}

// New returns a service that has opened nothing yet.
func New(config Config) *Service {
	if config.Progress == nil {
		config.Progress = func(string, int64, int64) {}
	}
	return &Service{session: &session{Config: config}}
}

// Over returns a service over a ledger that is already open. Closing either closes the ledger.
func Over(l *ledger.Ledger, config Config) *Service {
	config.Store = noStore
	s := New(config)
	s.adopt(l)
	return s
}

// In returns the same service, with a scope for its calls.
func (s *Service) In(scope Scope) *Service { return &Service{s.session, scope} }

// Close closes what the service has opened.
func (s *Service) Close() (err error) {
	if s.ledger != nil {
		_ = s.memory.Close() // only a cache
		err = s.ledger.Close()
	}
	if s.spool != "" {
		_ = os.RemoveAll(s.spool)
	}
	return err
}

// warn passes each warning on once, and keeps it for status.
func (s *session) warn(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.warned, message) {
		return
	}
	s.warned = append(s.warned, message)
	if s.Warn != nil {
		s.Warn(message)
	}
}

func (s *session) warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.warned)
}
