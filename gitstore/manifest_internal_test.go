package gitstore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
)

func FuzzManifestsAndSkills(f *testing.F) {
	f.Add([]byte("# Agent\n\n```yaml\nspec_version: 1\nagent_id: a\nlog_segments: 1\n```\n"))
	f.Add([]byte("---\nname: backups\ndescription: Check one\n---\nRestore it.\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := parseManifest(text); err != nil {
			require.ErrorIs(t, err, eventlog.ErrInvalid)
		}
		require.NotPanics(t, func() {
			_, _ = declaresSegments(text)
			_, _ = splitManifest(text).with("agent_id", "b")
			_ = new(Skill).parse(text)
		})
	})
}
