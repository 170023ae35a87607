package alike_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/foldlog/foldlog/cmd/internal/alike"
)

func TestWordingDiffersButCausesStayApart(t *testing.T) {
	kinds := [][]string{
		{"Export times out after 30s", "export timed out after 45 s on the big table", "Timeout while exporting 4f2a9c1"},
		{"Tests failed after fix attempt", "tests fail after 2 fix attempts"},
		{"Clippy failed after fix attempt"},
		{"The loop made no progress: the diff is empty", "The loop made no progress: nothing was committed. HEAD is 3402f78b"},
		{"connection refused to db-3:5432", "DB connection refused"},
		{"Exit code 1\nundefined: parseRow in main.go"},
		{"Exit code 1\npermission denied: /etc/hosts"},
		{"From example.com:team/shop\n * branch main"},
		{"example.com/team/shop/cart.go:40:2: undefined: total", "example.com/team/shop/cart.go:7:9: undefined: total"},
		{"go vet ./... found a copied lock"},
		{"导出超时", "导出超时"},
		{"404"},
		{"500"},
	}
	texts := slices.Concat(kinds...)
	for range 2 {
		var got [][]string
		for _, group := range alike.Groups(texts) {
			var members []string
			for _, i := range group.Members {
				members = append(members, texts[i])
			}
			got = append(got, slices.Sorted(slices.Values(members)))
		}
		for _, kind := range kinds {
			assert.Contains(t, got, slices.Sorted(slices.Values(kind)))
		}
		slices.Reverse(texts)
	}
}
