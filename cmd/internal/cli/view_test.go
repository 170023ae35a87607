package cli_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

func TestViewServesOnLoopback(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	_, err := l.RecordGoal(t.Context(), ledger.Goal{ID: "goal:7", Title: "G"})
	require.NoError(t, err)
	for args, node := range map[string]string{"--serve": "", "--serve :0": "", "goal:7 --serve": "goal:7", "--serve 0 goal:7": "goal:7", "--serve=127.0.0.1:0 goal:7": "goal:7"} {
		p := start(t, append([]string{"-C", l.Repo().Dir(), "view"}, strings.Fields(args)...)...)
		url := strings.TrimSpace(p.line(t))
		require.Regexp(t, `^http://127\.0\.0\.1:[1-9]\d*/$`, url, args)
		response, err := http.Get(url + "api/summary")
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, `[1,"`+node+`"]`, gjson.GetBytes(body, "answer.[kinds.goal,start]").Raw, args)
		p.interrupt(t)
	}
}
