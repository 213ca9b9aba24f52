package server

import (
	"database/sql"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/app/archive"
	"parley/internal/app/config"
	"parley/internal/store"
)

func TestADataFolderFromBeforeTheFirstReleaseIsLeftAsItIs(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, archive.Database)
	db, err := store.OpenSQLite(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	db.Close()
	raw, _ := sql.Open("sqlite", path)
	if _, err := raw.Exec("DELETE FROM goose_db_version WHERE version_id > 2"); err != nil {
		t.Fatal(err)
	}
	raw.Close()
	before, _ := os.ReadFile(path)

	load := func() (*config.Config, error) { return &config.Config{DataDir: dir, Listen: "127.0.0.1:0"}, nil }
	err = Run(t.Context(), load, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "before the first release") {
		t.Errorf("got %v", err)
	}
	after, _ := os.ReadFile(path)
	if files, _ := filepath.Glob(dir + "/*"); len(files) != 1 || string(after) != string(before) {
		t.Errorf("the database has changed, or the folder has more: %v", files)
	}
}
