package memory

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory/internal/cache"
)

// kbRow has the columns of a row that are not NULL, as JSON.
type kbRow map[string][]byte

type kbTables map[string][]kbRow

func (r kbRow) peek(column string) (text string) {
	if !readText(&text, r[column]) {
		return string(r[column])
	}
	return text
}

// take removes a column, so that those left are the unknown ones.
func (r kbRow) take(column string) string {
	defer delete(r, column)
	return r.peek(column)
}

func (r kbRow) json() []byte {
	var o object
	for _, column := range slices.Sorted(maps.Keys(r)) {
		o = o.raw(column, r[column])
	}
	return o
}

func readKB(ctx context.Context, path string, im *importer) (kbTables, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%w Persistent KB %s: it is a folder; name the SQLite file", ledger.ErrInvalid, path)
	}
	// Unless a journal holds some of its rows, SQLite need not lock the file or make any beside it.
	mode := "?immutable=1"
	for _, journal := range [...]string{"-wal", "-journal"} {
		if _, err := os.Stat(path + journal); err == nil {
			mode = "?mode=ro&_pragma=busy_timeout(10000)"
		}
	}
	db, err := sql.Open("sqlite", cache.URI(path)+mode)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	kb, err := readTables(ctx, db, im)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%w Persistent KB %s: %w", ledger.ErrInvalid, path, err)
	}
	return kb, err
}

func readTables(ctx context.Context, db *sql.DB, im *importer) (kbTables, error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	tables, err := readRows(ctx, tx, `SELECT lower(name) AS name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	columns, err := readRows(ctx, tx, `SELECT name FROM pragma_table_info('entries') WHERE lower(name) IN ('id', 'content')`)
	if err != nil {
		return nil, err
	}
	if len(columns) < 2 {
		return nil, fmt.Errorf("it has no table entries with the columns id and content")
	}
	kb := kbTables{}
	for _, table := range tables {
		name := table.peek("name")
		if name != "entries" && name != "tags" && name != "relations" {
			im.note("table "+name, "it is no part of the format, and was not read")
			continue
		}
		kb[name], err = readRows(ctx, tx, "SELECT * FROM "+name+" ORDER BY 1")
		if err != nil {
			return nil, err
		}
	}
	return kb, nil
}

func readRows(ctx context.Context, tx *sql.Tx, query string) (all []kbRow, _ error) {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		cells, row := make([]any, len(columns)), kbRow{}
		for i, column := range columns {
			cells[i] = cell{row, strings.ToLower(column)}
		}
		err, all = rows.Scan(cells...), append(all, row)
	}
	if err != nil {
		return nil, err
	}
	return all, rows.Err()
}

type cell struct {
	row    kbRow
	column string
}

// Scan stores a value as JSON. Bytes that are not text become base 64.
func (c cell) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		return nil
	case time.Time:
		value = v.UTC().Format("2006-01-02 15:04:05.999")
	case []byte:
		if utf8.Valid(v) {
			value = string(v)
		}
	}
	encoded, err := json.Marshal(value)
	if number, ok := value.(float64); ok && err != nil { // infinity
		encoded, err = rawjson.AppendString(nil, strconv.FormatFloat(number, 'g', -1, 64)), nil
	}
	c.row[c.column] = encoded
	return err
}
