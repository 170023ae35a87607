package lineage

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
)

// Price is what a model costs, in US dollars for a million tokens. Nil is a price that is not known.
type Price struct {
	// Model is a name, or the start of one and then a star.
	Model      string   `toml:"model"`
	Input      *float64 `toml:"input"`
	Output     *float64 `toml:"output"`
	CacheRead  *float64 `toml:"cache_read"`
	CacheWrite *float64 `toml:"cache_write"`
}

// Prices is a list of prices. Of those that match a model, the most exact counts.
type Prices []Price

const priceKeys = "each [[price]] takes a model in quotes, and the numbers input, output, cache_read and cache_write"

// ParsePrices reads a price file.
func ParsePrices(text []byte) (Prices, error) {
	var file struct {
		Prices Prices `toml:"price"`
	}
	err := toml.NewDecoder(bytes.NewReader(envelope.TrimBOM(text))).DisallowUnknownFields().Decode(&file)
	if err != nil {
		return nil, priceFileError(err)
	}
	seen := map[string]bool{}
	for i, p := range file.Prices {
		err := p.check()
		if seen[strings.ToLower(p.Model)] {
			err = errors.New("its model has an earlier price")
		}
		if err != nil {
			return nil, fmt.Errorf("%w %s, price %d (%.60q): %w", eventlog.ErrInvalid, layout.Prices, i+1, p.Model, err)
		}
		seen[strings.ToLower(p.Model)] = true
	}
	return file.Prices, nil
}

func priceFileError(err error) error {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	unknown, hasUnknown := errors.AsType[*toml.StrictMissingError](err)
	if hasUnknown {
		err, cause = &unknown.Errors[0], fmt.Sprintf("unknown key %.60q", strings.Join(unknown.Errors[0].Key(), "."))
	}
	if strings.HasPrefix(cause, "cannot ") { // the rest names Go types
		cause = "the value has the wrong type"
	}
	place := layout.Prices
	bad, hasPlace := errors.AsType[*toml.DecodeError](err)
	if hasPlace {
		line, _ := bad.Position()
		place += fmt.Sprint(" line ", line)
	}
	return fmt.Errorf("%w %s: %s; %s", eventlog.ErrInvalid, place, cause, priceKeys)
}

func (p Price) check() error {
	if p.Model == "" || p.Input == nil || p.Output == nil {
		return errors.New("it needs a model, an input price and an output price")
	}
	if strings.Contains(strings.TrimSuffix(p.Model, "*"), "*") {
		return errors.New("a star can only end the model's name")
	}
	for _, price := range [...]*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite} {
		if price != nil && (*price < 0 || math.IsNaN(*price) || math.IsInf(*price, 0)) {
			return errors.New("a price must be a finite number, 0 or more")
		}
	}
	return nil
}

// of returns the price of a model, which is the zero Price if there is none.
func (prices Prices) of(model string) (best Price) {
	model = strings.ToLower(model)
	for _, p := range prices {
		start, isPattern := strings.CutSuffix(strings.ToLower(p.Model), "*")
		if !isPattern && start == model {
			return p
		}
		if isPattern && strings.HasPrefix(model, start) && len(p.Model) > len(best.Model) {
			best = p
		}
	}
	return best
}

// Cost returns what a model call cost: what its caller gave, or else its tokens at
// these prices. It is nil if the tokens, or a price that they need, are not known.
func (prices Prices) Cost(call fold.Node) *float64 {
	return prices.costOf(call.Text("model"), call.Usage())
}

func (prices Prices) costOf(model string, u fold.Usage) *float64 {
	fresh := u.InputTokens - u.CacheReadTokens - u.CacheWriteTokens
	if u.Cost != nil || u == (fold.Usage{}) || fresh < 0 {
		return u.Cost
	}
	p, cost := prices.of(model), 0.0
	for _, part := range [...]struct {
		tokens int64
		price  *float64
	}{{fresh, p.Input}, {u.OutputTokens, p.Output}, {u.CacheReadTokens, p.CacheRead}, {u.CacheWriteTokens, p.CacheWrite}} {
		if part.tokens == 0 {
			continue
		}
		if part.price == nil {
			return nil
		}
		cost += float64(part.tokens) * *part.price
	}
	return new(cost / 1e6)
}
