package store

import (
	"database/sql"
	"path/filepath"
	"slices"
	"testing"
)

// numbers opens a transaction on a table with the rows 1, 2 and 3.
func numbers(t *testing.T) *sql.Tx {
	t.Helper()
	db, err := openKeeping(filepath.Join(t.TempDir(), "numbers.db"))
	if err != nil {
		t.Fatal(err)
	}
	tx, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = tx.Rollback()
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	const fill = "CREATE TABLE numbers (n INTEGER PRIMARY KEY); INSERT INTO numbers VALUES (1), (2), (3)"
	if _, err := tx.Exec(fill); err != nil {
		t.Fatal(err)
	}
	return tx
}

// eachAbove calls f while the query is still being read.
func eachAbove(t *testing.T, tx *sql.Tx, least int, f func(int)) {
	t.Helper()
	rows, err := tx.Query("-- name: Above\nSELECT n FROM numbers WHERE n > ? ORDER BY n", least)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		var n int
		if err := rows.Scan(&n); err != nil {
			t.Fatal(err)
		}
		f(n)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
}

func TestAKeptQueryCanRunWhileItsOwnRowsAreBeingRead(t *testing.T) {
	tx := numbers(t)
	for range 2 {
		var pairs [][2]int
		eachAbove(t, tx, 0, func(low int) {
			eachAbove(t, tx, low, func(high int) { pairs = append(pairs, [2]int{low, high}) })
		})
		if want := [][2]int{{1, 2}, {1, 3}, {2, 3}}; !slices.Equal(pairs, want) {
			t.Errorf("got %v, want %v", pairs, want)
		}
	}
}

func TestAKeptStatementWorksAfterItHasFailed(t *testing.T) {
	tx := numbers(t)
	const add = "-- name: Add\nINSERT INTO numbers VALUES (?) RETURNING n"
	if _, err := tx.Exec(add, 3); err == nil {
		t.Fatal("a number was added twice")
	}
	var added int
	if err := tx.QueryRow(add, 3).Scan(&added); err == nil {
		t.Fatal("a number was added twice by a query")
	}
	if err := tx.QueryRow(add, 4).Scan(&added); err != nil || added != 4 {
		t.Errorf("added %d: %v", added, err)
	}
}
