package ledger

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"

	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/lineage"
)

// Prices returns what the committed .agent/prices.toml says that models cost. With no such file there are none.
func (l *Ledger) Prices() (lineage.Prices, error) {
	text, err := l.priceFile()
	if err != nil {
		return nil, err
	}
	return lineage.ParsePrices(text)
}

func (l *Ledger) priceFile() ([]byte, error) {
	if l.Repo() == nil && l.store.Content == nil {
		return nil, nil
	}
	if l.Repo() == nil {
		text, err := l.store.Content.ReadFile(layout.Prices)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNotFound) {
			return nil, nil
		}
		return text, err
	}
	if l.Repo().CacheDir() == "" { // a folder with no git repository has committed nothing
		return nil, nil
	}
	files, err := l.Repo().Committed(layout.Prices)
	draft, _ := l.Repo().ReadFile(layout.Prices)
	if err == nil && draft != nil && !sameText(draft, files[layout.Prices]) {
		uncommitted := errors.New(layout.Prices + " has changes that count only once they are committed")
		l.warn(remedy.Line(remedy.Run(uncommitted, "commit them", "foldlog", "commit", "--include", layout.Prices)))
	}
	return files[layout.Prices], err
}

// sameText ignores line endings, which git may change in a checkout.
func sameText(a, b []byte) bool {
	return slices.EqualFunc(bytes.Fields(a), bytes.Fields(b), bytes.Equal)
}
