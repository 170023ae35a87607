package storetest

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/storeapi"
)

func keepsContent(t *testing.T, store eventlog.Store) {
	reader, ok := store.(eventlog.ContentReader)
	require.True(t, ok, "each of our stores keeps content")
	want := map[string]string{layout.Content("ab01"): "line\r\n\x00\xff", layout.Content("ab02"): ""}
	_, err := reader.ReadFile(layout.Content("ab01"))
	require.ErrorIs(t, err, eventlog.ErrNotFound)

	for range 2 { // a repeated call puts it again
		w, err := store.Lock(t.Context())
		require.NoError(t, err)
		end, err := w.Read(t.Context(), eventlog.Events, eventlog.Cursor{}, func(eventlog.Part) error { return nil })
		assert.NoError(t, err)
		for path, text := range want {
			data := []byte(text)
			assert.NoError(t, w.(eventlog.ContentWriter).Put(path, data))
			clear(data) // the store may not keep the caller's slice
		}
		_, err = w.Append(t.Context(), eventlog.Events, end, nil)
		require.NoError(t, errors.Join(err, w.Unlock()))
		for path, text := range want {
			data, err := reader.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, text, string(data))
		}
	}
}

func keepsRules(t *testing.T, store eventlog.Store) {
	w, err := store.Lock(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, w.Unlock()) }()
	keeper, ok := w.(storeapi.Rulekeeper)
	if !ok {
		t.Skip("this store has no place for rules")
	}
	const pack = layout.Packs + "/ops.json"
	before, files, err := keeper.Rules("")
	require.NoError(t, err)
	assert.NotEmpty(t, before, "the empty revision stands for none seen")
	assert.NotContains(t, files, pack)

	require.NoError(t, keeper.Declare(t.Context(), pack, []byte("{}")))
	after, files, err := keeper.Rules(before)
	require.NoError(t, err)
	assert.NotEqual(t, before, after)
	assert.Equal(t, "{}", string(files[pack]))

	again, files, err := keeper.Rules(after)
	require.NoError(t, err)
	assert.Equal(t, after, again)
	assert.Nil(t, files)
}
