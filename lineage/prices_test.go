package lineage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

const priceFile = "\ufeff[[price]]\r\nmodel = 'm*'\r\ninput = 1\r\noutput = 2\r\n[[price]]\nmodel = 'M-big*'\ninput = 10\noutput = 20\ncache_read = 1\n"

func TestACostIsGivenOrPricedOrUnknown(t *testing.T) {
	prices, err := lineage.ParsePrices([]byte(priceFile))
	require.NoError(t, err)
	for props, want := range map[string]*float64{
		`{"model":"m-1","metadata":{"input_tokens":1000000,"output_tokens":1000000}}`:         new(3.0),
		`{"model":"m-big-2","metadata":{"input_tokens":3000000,"cache_read_tokens":2000000}}`: new(12.0),
		`{"model":"m-1","metadata":{"input_tokens":5,"cost":0}}`:                              new(0.0),
		`{"model":"m-1","metadata":{"input_tokens":5,"cache_read_tokens":2}}`:                 nil,
		`{"model":"m-1","metadata":{"input_tokens":0,"output_tokens":0}}`:                     nil,
		`{"model":"other","metadata":{"input_tokens":5}}`:                                     nil,
	} {
		assert.Equal(t, want, prices.Cost(fold.Node{Props: []byte(props)}), props)
	}
}

func TestABadPriceFileNamesItsFault(t *testing.T) {
	for text, cause := range map[string]string{
		"[[price]]\nmodel = 'm'\ninptu = 1":              `line 3: unknown key "price.inptu"`,
		"[[price]]\nmodel = 'm'\ninput = '$3'":           "line 3: the value has the wrong type",
		"[[price]]\nmodel = 'm'\ninput = 1":              "needs a model, an input price and an output price",
		"[[price]]\nmodel = 'm'\ninput = -1\noutput = 1": "0 or more",
		priceFile + priceFile[3:]:                        "earlier price",
	} {
		_, err := lineage.ParsePrices([]byte(text))
		require.ErrorIs(t, err, eventlog.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzParsePrices(f *testing.F) {
	f.Add([]byte(priceFile))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := lineage.ParsePrices(text); err != nil {
			assert.ErrorIs(t, err, eventlog.ErrInvalid)
		}
	})
}
