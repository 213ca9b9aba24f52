package pinned_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"parley/internal/runtime/pinned"
)

func TestAReleaseIsInstalledOnceAndOnlyWithItsChecksum(t *testing.T) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	if err := files.AddFS(fstest.MapFS{"package/bin/tool": {Data: []byte("program"), Mode: 0o755}}); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	sum := sha512.Sum512(archive.Bytes())
	release := pinned.Release{Name: "tool", Version: "1", Builds: map[string]pinned.Build{runtime.GOARCH: {
		Archive: "tool.tgz", Integrity: "sha512-" + base64.StdEncoding.EncodeToString(sum[:]), Program: "bin/tool",
	}}}
	mirrors := http.NewServeMux()
	served := fstest.MapFS{"good/tool.tgz": {Data: archive.Bytes()}, "bad/tool.tgz": {Data: []byte("other")}}
	mirrors.Handle("/", http.FileServerFS(served))
	mirrors.HandleFunc("/huge/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "2000000000")
	})
	registry := httptest.NewServer(mirrors)
	defer registry.Close()

	dir := t.TempDir()
	for mirror, want := range map[string]string{"/bad": "pinned checksum", "/none": "404", "/huge": "over 1 GiB"} {
		_, err := release.Install(t.Context(), dir, registry.URL+mirror)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", mirror, err)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("a failed install left %v", left)
	}
	for _, mirror := range []string{"/good/", "/none"} {
		path, err := release.Install(t.Context(), dir, registry.URL+mirror)
		if info, _ := os.Stat(path); err != nil || info.Mode().Perm() != 0o755 {
			t.Fatalf("%s: got %v, %v", mirror, info, err)
		}
	}
}
