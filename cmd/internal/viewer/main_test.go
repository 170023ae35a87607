package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/demo"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func TestMain(m *testing.M) {
	code := m.Run()
	closeBrowser()
	os.Exit(code)
}

// must unwraps a result in the setting up of a test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const sampleDiff = `diff --git a/export/csv.go b/export/csv.go
--- a/export/csv.go
+++ b/export/csv.go
@@ -1,2 +1,2 @@
 func write(w io.Writer) {
-	rows := loadAll()
+	for row := range query() {
`

// sample is the demo's story, and then a run that is still open, with a hub,
// stored evidence, a request for approval, a state document and some memory.
func sample(t *testing.T) (*ledger.Ledger, *ledger.Run) {
	ctx, l := t.Context(), agenttest.New(t, ledger.Options{Agent: "builder"})
	require.NoError(t, demo.Record(ctx, l))
	run := must(l.StartRun(ctx, ledger.RunSpec{ID: "run_3", Task: "plan the imports"}))
	must(run.AttachContent(ctx, demo.PromotedPatch, ledger.Artifact{Kind: "diff"}, strings.NewReader(sampleDiff)))
	must(run.AttachContent(ctx, "eval_2", ledger.Artifact{Kind: "output"}, strings.NewReader("\x1b[32mok\x1b[0m  export  11.2s\n")))
	require.NoError(t, run.Modifies(ctx, demo.PromotedPatch, "export/csv.go"))
	must(run.RecordGoal(ctx, ledger.Goal{ID: "goal_imports", Title: "Every format imports"}))
	for i := range 25 {
		must(run.RecordTask(ctx, ledger.Task{ID: ledger.ID(fmt.Sprint("task_", i)), Title: fmt.Sprint("Import format ", i), Goal: "goal_imports"}))
	}
	must(run.RecordFailure(ctx, ledger.Failure{ID: "failure_bom", Title: "A byte order mark breaks the header", Blocks: "goal_imports"}))
	must(run.ProposePatch(ctx, ledger.Patch{ID: "patch_skip_bom", Title: "Skip the mark", Effects: []ledger.Effect{ledger.TestPasses("TestHeader")}}))
	for _, cursor := range []string{"1", "12345678901234567890"} {
		must(run.SetState(ctx, ledger.StateChange{Key: "progress", Value: json.RawMessage(`{"note":"` + strings.Repeat("kept ", 100) + `","cursor":` + cursor + `}`)}))
	}

	m := memory.Open(l)
	defer m.Close()
	taught := m.In(run.Recorder)
	must(taught.Remember(ctx, memory.Note{Title: "Stream large results", Text: "Buffering every row runs out of memory.", Kind: "lesson", Tags: []string{"exports"}}))
	must(m.Remember(ctx, memory.Note{Text: "Releases go out on Tuesdays.", Kind: "reference", Tags: []string{"process"}}))
	for _, e := range [][2]string{{"exporter", "service"}, {"postgres", "database"}, {"dashboard", "service"}, {"disk", "hardware"}, {"ftp", "service"}} {
		must(m.SetEntity(ctx, memory.EntityChange{Name: e[0], Type: e[1], Label: "The " + e[0]}))
	}
	for _, link := range []memory.RelationChange{
		{From: "exporter", Type: "reads", To: "postgres"}, {From: "dashboard", Type: "calls", To: "exporter"}, {From: "postgres", Type: "runs_on", To: "disk"},
		{From: "exporter", Type: "uploads_to", To: "ftp"}, {From: "exporter", Type: "uploads_to", To: "ftp", End: true},
	} {
		must(m.Relate(ctx, link))
	}

	agenttest.Write(t, l.Repo().Dir(), ".agent/policies.toml", "[[rule]]\naction = \"create_node\"\nkind = \"frame\"\neffect = \"require_approval\"\n")
	agenttest.Git(t, l.Repo().Dir(), "add", ".agent/policies.toml")
	agenttest.Git(t, l.Repo().Dir(), "commit", "-m", "Hold frames", ".agent/policies.toml")
	_, err := run.RecordFrame(ctx, ledger.Frame{Title: "Third quarter"})
	require.ErrorIs(t, err, ledger.ErrNeedsApproval)
	return l, run
}

func over(l *ledger.Ledger) *service.Service { return service.Over(l, service.Config{}) }

// served serves a ledger on loopback until stop is called or the test ends.
func served(t *testing.T, l *ledger.Ledger, opts Options) (url string, stop func()) {
	return servedFrom(t, over(l), opts)
}

func servedFrom(t *testing.T, s *service.Service, opts Options) (url string, stop func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background()) // tabs close first
	done := make(chan struct{})
	go func() {
		defer close(done)
		assert.NoError(t, Serve(ctx, listener, "named.test", s, opts))
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return "http://" + listener.Addr().String() + "/", stop
}

// saved exports a ledger, and returns the address of the file.
func saved(t *testing.T, b bounds, l *ledger.Ledger, opts Options) string {
	return savedFrom(t, b, over(l), opts)
}

func savedFrom(t *testing.T, b bounds, s *service.Service, opts Options) string {
	file := must(os.Create(filepath.Join(t.TempDir(), "view.html")))
	must(b.export(t.Context(), file, s, opts))
	require.NoError(t, file.Close())
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(file.Name()), "/")
}
