package e2e

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// searchFolder gives, for each text, the files below a folder that hold it. It decompresses .zst files.
func searchFolder(t testing.TB, dir string, texts []string) map[string][]string {
	t.Helper()
	files := os.DirFS(dir)
	window := make([]byte, 256<<10)
	found := map[string][]string{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		held, err := searchFile(files, name, texts, window)
		for text := range held {
			found[text] = append(found[text], name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// searchOverlap is longer than any text, so that one across two reads is found.
const searchOverlap = 256

func searchFile(files fs.FS, name string, texts []string, window []byte) (map[string]bool, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content io.Reader = file
	if strings.HasSuffix(name, ".zst") {
		plain, err := zstd.NewReader(file)
		if err != nil {
			return nil, err
		}
		defer plain.Close()
		content = plain
	}
	held := map[string]bool{}
	kept := 0
	for {
		n, err := io.ReadFull(content, window[kept:])
		for _, text := range texts {
			if bytes.Contains(window[:kept+n], []byte(text)) {
				held[text] = true
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return held, nil
		}
		if err != nil {
			return nil, &fs.PathError{Op: "search", Path: name, Err: err}
		}
		kept = copy(window, window[len(window)-searchOverlap:])
	}
}
