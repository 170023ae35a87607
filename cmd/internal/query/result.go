package query

import (
	"database/sql/driver"
	"encoding/csv"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// Result is the rows of a query.
type Result struct {
	Columns []string
	Rows    [][]Cell
	Cut     bool // there were more rows than the limit
}

// Cell is one value. The zero Cell is NULL.
type Cell struct {
	Text   string
	IsText bool // or else it is a number
}

func cellOf(value driver.Value) Cell {
	switch v := value.(type) {
	case nil:
		return Cell{}
	case int64:
		return Cell{Text: strconv.FormatInt(v, 10)}
	case float64:
		return Cell{Text: formatFloat(v), IsText: math.IsInf(v, 0)}
	}
	return Cell{Text: strings.ToValidUTF8(fmt.Sprintf("%s", value), "\ufffd"), IsText: true}
}

// formatFloat keeps to 15 digits, as SQLite's shell does, so that 0.1 and 0.2 make 0.3.
func formatFloat(v float64) string { return strconv.FormatFloat(v, 'g', 15, 64) }

// MarshalJSON gives an array of objects, with their keys in the order of the columns.
func (r *Result) MarshalJSON() ([]byte, error) {
	objects := make([]rawjson.Object, len(r.Rows))
	for i, row := range r.Rows {
		for column, cell := range row {
			if cell.IsText {
				objects[i] = objects[i].Text(r.Columns[column], cell.Text)
			} else {
				objects[i] = objects[i].Raw(r.Columns[column], []byte(cell.Text))
			}
		}
	}
	return rawjson.Array(objects), nil
}

// CSV gives the names of the columns, and then the rows.
func (r *Result) CSV() string {
	var b strings.Builder
	w := csv.NewWriter(&b)
	record := make([]string, len(r.Columns))
	for i, name := range r.Columns {
		record[i] = inert(name)
	}
	_ = w.Write(record) // a Builder does not fail
	for _, row := range r.Rows {
		for i, cell := range row {
			record[i] = cell.Text
			if cell.IsText {
				record[i] = inert(cell.Text)
			}
		}
		if len(record) == 1 && record[0] == "" { // readers skip a blank line
			w.Flush()
			b.WriteString("\"\"\n")
			continue
		}
		_ = w.Write(record)
	}
	w.Flush()
	return b.String()
}

// inert puts an apostrophe before a text that a spreadsheet would take for a formula.
func inert(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " \t\r\n"), "=+-@＝＋－＠") == 0 || strings.IndexAny(text, "\t\r") == 0 {
		return "'" + text
	}
	return text
}
