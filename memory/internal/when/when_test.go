package when

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var wednesday = time.Date(2026, 6, 17, 15, 0, 0, 0, time.UTC)

func TestFind(t *testing.T) {
	for text, want := range map[string]string{ // the first and the last day of each period
		"what broke in May?":               "2026-05-01 2026-05-31",
		"on 3rd June, 2025":                "2025-06-03 2025-06-03",
		"October 13, 2023":                 "2023-10-13 2023-10-13",
		"at 2024-02-29T10:00, or 2024-03":  "2024-02-29 2024-02-29 2024-03-01 2024-03-31",
		"between Dec 30 and Jan 2 2024":    "2023-12-30 2024-01-02",
		"in May and July 2024":             "2024-05-01 2024-05-31 2024-07-01 2024-07-31",
		"the last week of May 2023":        "2023-05-01 2023-05-31",
		"last weekend before 10 June 2025": "2025-06-03 2025-06-10",
		"summer of 2022":                   "2022-06-01 2022-08-31",
		"in 2021":                          "2021-01-01 2021-12-31",
		"since November":                   "2025-11-01 2125-11-30",
		"yesterday":                        "2026-06-16 2026-06-16",
		"last week":                        "2026-06-08 2026-06-14",
		"in the last 3 days":               "2026-06-14 2026-06-17",
		"last Wednesday":                   "2026-06-10 2026-06-10",
		"last June":                        "2025-06-01 2025-06-30",
		"two months ago":                   "2026-04-01 2026-04-30",

		"May I? This may fall, 3 may fail, send it to April, port 2022, the last build": "",
	} {
		var days []string
		for _, p := range Find(text, wednesday) {
			days = append(days, p.From.Format(time.DateOnly), p.To.AddDate(0, 0, -1).Format(time.DateOnly))
		}
		assert.Equal(t, want, strings.Join(days, " "), text)
	}
}

func FuzzFind(f *testing.F) {
	f.Add("between 3 May and 2024-06-31, last few weeks before İ \xff this winter")
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range Find(text, wednesday) {
			require.True(t, 0 <= p.Start && p.Start < p.End && p.End <= len(text))
		}
	})
}
