package secrets

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestContacts(t *testing.T) {
	for text, want := range map[string]string{
		"Write to ana.silva+work@example.co.uk.": "ana.silva+work@example.co.uk",
		"mailto:josé@example.org: soon":          "josé@example.org",
		"She is on +44 20 7946 0958, mostly":     "+44 20 7946 0958",
		"+14155550132":                           "+14155550132",
		"Try (415) 555-0132.":                    "(415) 555-0132",
		"415-555-0132 or not":                    "415-555-0132",
		"au 06 39 98 12 34":                      "06 39 98 12 34",
		"His phone is 5550132":                   "5550132",

		"Clone git@example.com:me/brain.git, or ssh deploy@example.com": "",
		"logo@2x.png needs react@18.2.0":                                "",
		"At 2026-05-01 10:00, or 01.05.2026 10:00":                      "",
		"1780000000000 ms, 1 234 567 890 rows, 192.168.100.200":         "",
		"The phone app shipped 2026-05-01 at +37.7749295":               "",
		"550e8400-e29b-41d4-a716-446655440000":                          "",
	} {
		got := ""
		for _, f := range scanContacts(text, ContactKinds) {
			got += text[f.Start:f.End]
		}
		assert.Equal(t, want, got, text)
		assert.Empty(t, scanContacts(text, nil))
	}
}
