package eventlog_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/foldlog/foldlog/eventlog"
)

func TestRemediesTravelBesideTheMessage(t *testing.T) {
	replace := eventlog.Remedy{Purpose: "replace it", Option: "supersedes", Value: "a b"}
	keep := eventlog.Remedy{Purpose: "keep both", Option: "force"}
	show := eventlog.Remedy{Purpose: "read it", Command: []string{"foldlog", "show", "it's $(here)"}}
	err := errors.Join(fmt.Errorf("fact: %w", keep.On(replace.On(eventlog.ErrExists))), show.On(errors.New("other")))

	assert.EqualError(t, err, "fact: already exists\nother")
	assert.ErrorIs(t, err, eventlog.ErrExists)
	assert.Equal(t, []eventlog.Remedy{replace, keep, show}, eventlog.Remedies(err))
	assert.Equal(t, "To replace it, repeat with --supersedes 'a b'.", replace.String())
	assert.Equal(t, "To keep both, repeat with --force.", keep.String())
	assert.Equal(t, "To read it, run `foldlog show 'it'\\''s $(here)'`.", show.String())
	assert.NoError(t, keep.On(nil))
}
