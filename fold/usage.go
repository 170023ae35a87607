package fold

import "github.com/tidwall/gjson"

// Usage is what a model call used. It is kept in the call's metadata, under the
// keys of its JSON. The zero value says that nothing is known.
type Usage struct {
	// InputTokens includes those that were read from a cache or written to one.
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	// Cost is in US dollars, and nil if it is not known.
	Cost *float64 `json:"cost"`
}

// Usage returns what a model call's metadata says that it used. A value that is
// negative, or is no number, counts as absent.
func (n Node) Usage() (u Usage) {
	for key, value := range n.prop("metadata").ForEach {
		if value.Type != gjson.Number || value.Num < 0 {
			continue
		}
		switch key.Str {
		case "input_tokens":
			u.InputTokens = value.Int()
		case "output_tokens":
			u.OutputTokens = value.Int()
		case "cache_read_tokens":
			u.CacheReadTokens = value.Int()
		case "cache_write_tokens":
			u.CacheWriteTokens = value.Int()
		case "cost":
			u.Cost = new(value.Num)
		}
	}
	return u
}
