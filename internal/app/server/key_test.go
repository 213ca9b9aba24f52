package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/app/config"
)

func TestAUTH3AKeyFileThatAnEditorSavedOpens(t *testing.T) {
	dir := t.TempDir()
	text := "\ufeff" + strings.Repeat("A", 43) + "= \r\n"
	if err := os.WriteFile(filepath.Join(dir, keyFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := openSealer(&config.Config{DataDir: dir}); err != nil {
		t.Error(err)
	}
}
