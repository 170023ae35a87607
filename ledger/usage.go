package ledger

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Usage is the tokens that a model call used, and its cost if the caller knows it.
type Usage = fold.Usage

// maxTokens is far above any call, and low enough that no total overflows.
const maxTokens = 1e12

// withUsage adds a call's usage to its metadata.
func withUsage(metadata json.RawMessage, u Usage) (json.RawMessage, error) {
	if err := record.CheckJSON("metadata", metadata); err != nil || u == (Usage{}) {
		return metadata, err
	}
	if err := checkUsage(u); err != nil {
		return nil, err
	}
	metadata = rawjson.OrEmpty(bytes.TrimSpace(metadata))
	if !rawjson.IsObject(metadata) {
		return nil, fmt.Errorf("%w metadata: it must be an object, since the call's usage is kept in it", ErrInvalid)
	}
	var keys rawjson.Object
	if u.InputTokens > 0 || u.OutputTokens > 0 {
		keys = keys.Int("input_tokens", u.InputTokens).Int("output_tokens", u.OutputTokens)
	}
	if u.CacheReadTokens > 0 {
		keys = keys.Int("cache_read_tokens", u.CacheReadTokens)
	}
	if u.CacheWriteTokens > 0 {
		keys = keys.Int("cache_write_tokens", u.CacheWriteTokens)
	}
	if u.Cost != nil {
		keys = keys.Raw("cost", floatJSON(*u.Cost))
	}
	return rawjson.Merge(metadata, keys), nil
}

func checkUsage(u Usage) error {
	for _, tokens := range [...]int64{u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens} {
		if tokens < 0 || tokens > maxTokens {
			return fmt.Errorf("%w usage: %d is not a number of tokens", ErrInvalid, tokens)
		}
	}
	cached := u.CacheReadTokens + u.CacheWriteTokens
	if cached > u.InputTokens {
		return fmt.Errorf("%w usage: the input tokens (%d) must include those read from or written to a cache (%d)", ErrInvalid, u.InputTokens, cached)
	}
	if u.Cost != nil && (*u.Cost < 0 || math.IsNaN(*u.Cost) || math.IsInf(*u.Cost, 0)) {
		return fmt.Errorf("%w usage: the cost must be a finite number, 0 or more", ErrInvalid)
	}
	return nil
}
