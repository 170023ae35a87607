package briefing_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/foldlog/foldlog/briefing"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/ledger"
)

func ExampleNow() {
	ctx := context.Background()
	l, err := ledger.New(ctx, eventlog.NewMemory(), ledger.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()
	if _, err := l.RecordGoal(ctx, ledger.Goal{ID: "exports", Title: "Exports finish"}); err != nil {
		log.Print(err)
	}

	text, err := briefing.Now(ctx, l, briefing.DefaultBudget) // put it in the model's prompt
	fmt.Println(strings.Contains(text, `"Exports finish"`), err)
	// Output: true <nil>
}
