package git

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALargeLooseBlobIsReadWholeOrNotAtAll(t *testing.T) {
	d := newRepo(t, "")
	want := make([]byte, 2*largeLoose)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	hash, err := open(t, d).WriteBlob(Bytes(want))
	require.NoError(t, err)
	got, ok := d.largeLooseBlob(hash)
	assert.True(t, ok && bytes.Equal(want, got))

	path := d.loosePath(hash)
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	flipped := bytes.Clone(good)
	flipped[len(good)/2] ^= 1
	for _, bad := range [][]byte{flipped, good[:len(good)-2], good[:len(good)*3/4]} {
		require.NoError(t, os.Remove(path))
		require.NoError(t, os.WriteFile(path, bad, 0o666))
		got, err := open(t, d).ReadBlob(hash)
		assert.True(t, err != nil || bytes.Equal(got, want), "%d bytes of the file gave other content", len(bad))
	}
}
