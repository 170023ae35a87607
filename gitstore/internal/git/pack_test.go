package git

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func storeVersions(t *testing.T, r *Repo, texts ...string) (versions []Version) {
	t.Helper()
	for _, text := range texts {
		hash, err := r.WriteBlob(Bytes([]byte(text)))
		require.NoError(t, err)
		versions = append(versions, Version{Hash: hash, Size: int64(len(text))})
	}
	return versions
}

func TestGitReadsEveryVersionFromOurPack(t *testing.T) {
	d := newRepo(t, "")
	r := open(t, d)
	log := strings.Repeat("{\"id\":\"event\"}\n", 5000)
	prefixes := []string{log, log[:1<<16], log[:1<<16-1], log[:16], log[:16], log[:1]} // around the sizes at which an encoding changes
	strays := []string{"", "not a prefix", log + "longer"}
	texts := append(prefixes, strays...)
	versions := storeVersions(t, r, texts...)
	require.NoError(t, r.PackPrefixes([]byte(log), versions))

	require.Len(t, d.packIndexes(), 1)
	_, err := runGit(t, d, "verify-pack", filepath.Join(d.Common, d.packIndexes()[0]))
	require.NoError(t, err)
	for i, v := range versions {
		assert.Equal(t, i >= len(prefixes), d.IsLoose(v.Hash), "version %d", i)
		theirs, err := runGit(t, d, "cat-file", "blob", v.Hash.String())
		require.NoError(t, err)
		ours, err := r.ReadBlob(v.Hash)
		require.NoError(t, err)
		assert.True(t, theirs == texts[i] && string(ours) == texts[i], "version %d", i)
	}
}

func TestADeltaCopiesMoreThanOneInstructionCan(t *testing.T) {
	base := bytes.Repeat([]byte("0123456"), 1<<24/7+10)
	for _, size := range []int{1<<24 - 1, 1 << 24, len(base)} {
		got, err := packfile.PatchDelta(base, prefixDelta(int64(len(base)), int64(size)))
		require.NoError(t, err)
		assert.True(t, bytes.Equal(base[:size], got), size)
	}
}

func TestAPackThatDoesNotReadBackIsNoticed(t *testing.T) {
	r := open(t, newRepo(t, ""))
	versions := storeVersions(t, r, "one\ntwo\n", "one\n")
	path, err := r.writePack([]byte("ONE\ntwo\n"), versions)
	require.NoError(t, err)
	assert.Error(t, verifyPack(path, versions))
}

func TestPreciousObjectsStayLoose(t *testing.T) {
	r := open(t, newRepo(t, "[extensions]\npreciousObjects\n"))
	versions := storeVersions(t, r, "one\ntwo\n", "one\n")
	require.NoError(t, r.PackPrefixes([]byte("one\ntwo\n"), versions))
	assert.True(t, r.IsLoose(versions[1].Hash))
}

func TestAPackIsFoundUnderAnyPrefix(t *testing.T) {
	d := newRepo(t, "")
	r := open(t, d)
	versions := storeVersions(t, r, "one\ntwo\n", "one\n")
	require.NoError(t, r.PackPrefixes([]byte("one\ntwo\n"), versions))
	files, err := filepath.Glob(filepath.Join(d.Common, "objects/pack/pack-*"))
	require.NoError(t, err)
	for _, file := range files {
		require.NoError(t, os.Rename(file, strings.Replace(file, "pack/pack-", "pack/loose-", 1)))
	}
	data, err := open(t, d).ReadBlob(versions[1].Hash)
	require.NoError(t, err)
	assert.Equal(t, "one\n", string(data))
}
