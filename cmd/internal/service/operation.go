package service

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

// Request is the request of an operation whose result is an R.
type Request[R any] interface {
	about() About
	do(context.Context, *call) (R, error)
	print(*screen.Screen, R)
}

// About describes an operation.
type About struct {
	// Usage is the command, and then in capitals the keys that are its arguments: "link FROM REL TO".
	Usage         string
	Help, Example string
	// Caller is the least trusted caller that may ask for it.
	Caller Caller
	// Reads says that it changes nothing.
	Reads bool

	needs need
	git   gitUse
	// recalls says that it reads the memory, which Scope.At rewinds too.
	recalls bool
	// redacts is for what has already happened, so that refusing a secret would only lose the record.
	redacts bool
	// syncs says that it talks to the remote itself, so no sync need come before it.
	syncs bool
}

// need is what is opened before an operation runs.
type need int

const (
	needsNothing need = iota // it finds its own repo, which may not fold
	needsLedger
	needsGraph // as of Scope.At; the log may be a bare file
	needsRun   // the graph, and a recorder in the run to write in
)

// gitUse says whether an operation has a meaning over a shared store.
type gitUse int

const (
	anyStore  gitUse = iota
	needsRepo        // it is refused over a store
	makesRepo        // it is refused only if the store was named for this very call
)

// Command returns the words that name the operation on the command line.
func (a About) Command() []string {
	words := strings.Fields(a.Usage)
	end := slices.IndexFunc(words, func(word string) bool { return word[0] < 'a' })
	if end < 0 {
		return words
	}
	return words[:end]
}

// Name is the operation's type on the stream.
func (a About) Name() string { return strings.TrimPrefix(strings.Join(a.Command(), "-"), "record-") }

// IsRecord reports whether the operation is a subcommand of record.
func (a About) IsRecord() bool { return strings.HasPrefix(a.Usage, "record ") }

// Do carries out a request. When a write returns nil, it is durable.
func Do[R any](ctx context.Context, s *Service, request Request[R]) (result R, err error) {
	about := request.about()
	if err := s.admit(about, reflect.ValueOf(request)); err != nil {
		return result, err
	}
	c, err := s.begin(ctx, about)
	if err != nil {
		return result, err
	}
	defer c.end()
	if user, ok := request.(factUser); ok {
		if err := c.use(ctx, user.used()); err != nil {
			return result, err
		}
	}
	result, err = perform(ctx, c, about, request)
	return result, c.publish(ctx, about, err)
}

func perform[R any](ctx context.Context, c *call, about About, request Request[R]) (result R, err error) {
	if guarded, ok := request.(guarded); ok && c.Caller == Model {
		err = c.permitted(ctx, guarded, func(ctx context.Context) (err error) {
			result, err = request.do(ctx, c)
			return err
		})
		return result, err
	}
	result, err = request.do(ctx, c)
	if about.needs == needsGraph {
		err = cmp.Or(err, c.graph.Err())
	}
	return result, err
}

// admit refuses a request that this caller may not make, or that has no meaning here.
func (s *Service) admit(about About, request reflect.Value) error {
	if err := cmp.Or(s.admitCaller(about), s.admitPlace(about)); err != nil {
		return err
	}
	for _, f := range form.Fields(request.Type()) {
		value := f.In(request)
		if f.Min != nil && value.Int() < *f.Min {
			return Usage("%s must be %d or more", f.Key, *f.Min)
		}
		if value.IsZero() {
			continue
		}
		if !s.mayGive(f) {
			return errClosedKey(f)
		}
		if f.Git && s.storeURL() != "" {
			err := fmt.Errorf("%w: %s is for an agent's git repo, and this is a shared store", ledger.ErrInvalid, f.Key)
			err = remedy.Run(err, "make the runs' commits", "foldlog", "store", "publish")
			return remedy.Run(err, "share files", "foldlog", "store", "load")
		}
	}
	return nil
}

// Operation is an operation for a way in that learns only at run time which is wanted.
type Operation struct {
	About
	Request, Result reflect.Type
	name            string
	prototype       reflect.Value
	run             func(context.Context, *Service, reflect.Value) (*Answer, error)
}

// Answer is the result of an [Operation].
type Answer struct {
	Value any // for JSON
	Print func(*screen.Screen)
}

// Describe returns the operation of a request.
func Describe[R any](prototype Request[R]) *Operation {
	run := func(ctx context.Context, s *Service, value reflect.Value) (*Answer, error) {
		request := value.Interface().(Request[R])
		result, err := Do(ctx, s, request)
		if err != nil && !isPartial(err) {
			return nil, err
		}
		return &Answer{result, func(out *screen.Screen) { request.print(out, result) }}, err
	}
	about := prototype.about()
	return &Operation{about, reflect.TypeOf(prototype), reflect.TypeFor[R](), about.Name(), reflect.ValueOf(prototype), run}
}

// Fields lists the operation's keys.
func (op *Operation) Fields() []form.Field { return form.Fields(op.Request) }

// New returns a request to fill in, with its defaults.
func (op *Operation) New() reflect.Value {
	request := reflect.New(op.Request).Elem()
	request.Set(op.prototype)
	form.SetDefaults(request)
	return request
}

// Do carries out a request from [Operation.New]. An answer may come with an
// error, if there is something to show all the same, such as a merge's conflicts.
func (op *Operation) Do(ctx context.Context, s *Service, request reflect.Value) (*Answer, error) {
	return op.run(ctx, s, request)
}
