package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
)

func TestClientsHaveEveryRequest(t *testing.T) {
	for path, language := range files {
		want, err := generate(language)
		require.NoError(t, err)
		if want != agenttest.Read(t, agenttest.Root(), path) {
			t.Errorf("%s is stale; from the top of the checkout, run: go run ./cmd/internal/clientgen", path)
		}
	}
}
