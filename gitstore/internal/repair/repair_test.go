package repair

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/envelope"
)

func FuzzSalvage(f *testing.F) {
	const event = `{"id":"e1","schema_version":1,"ts_ms":1,"actor":{"kind":"agent","id":"a"},"kind":"a.created","payload":{},"causation_id":null,"correlation_id":null}`
	for _, seed := range []string{event + "\n", event + event, "<<<<<<< HEAD\n" + event + "\x00\x00", `{"text":"a"}{"text":"b"}`, "\xff\xfe{\x00}\x00"} {
		f.Add([]byte(seed), true)
		f.Add([]byte(seed), false)
	}
	f.Fuzz(func(t *testing.T, data []byte, events bool) {
		mended, _, err := (&Salvager{Events: events}).Salvage(data, false)
		if err != nil {
			require.ErrorIs(t, err, envelope.ErrNewer)
			return
		}
		again, fixes, err := (&Salvager{Events: events}).Salvage(mended, false)
		require.NoError(t, err)
		require.Empty(t, fixes, "one repair is enough")
		require.Equal(t, mended, again)
	})
}
