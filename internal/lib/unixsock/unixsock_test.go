package unixsock_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/lib/unixsock"
)

func TestASocketIsPrivateAtAnyDepthAndReplacesAStaleOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "parley.sock")
	for range 2 {
		l, err := unixsock.Listen(path)
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the socket is %v, %v; want mode 0600", info, err)
		}
		conn, err := unixsock.Dial(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
		l.Close()
	}
}
