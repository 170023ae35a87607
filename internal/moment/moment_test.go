package moment_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/foldlog/foldlog/internal/moment"
)

func TestOneTimeAsPeopleAndProgramsWriteIt(t *testing.T) {
	for _, text := range []string{
		"2026-08-20T22:00:00Z", "2026-08-20T22:00:00.000Z", "2026-08-20T22:00Z", "2026-08-20 22:00", "2026-08-20 22:00 UTC",
		"2026-08-21T00:00+02:00", "2026-08-21T00:00:00+0200", "2026-08-21 00:00:00+02:00", "2026-08-21 00:00:00+02", "2026-08-20 15:00:00 -0700",
	} {
		end, _ := moment.End(text)
		assert.Equal(t, "2026-08-20T22:00:00Z", end.UTC().Format(time.RFC3339Nano), text)
	}
	for _, text := range []string{"2026-08-20 22:00 CEST", "2026-08-20+02:00", "20/08/2026", "2026-08", ""} {
		_, isTime := moment.Start(text)
		assert.False(t, isTime, text)
	}
}
