package archive

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func FuzzABackupUnpacksOnlyPlainFilesInItsFolder(f *testing.F) {
	for _, first := range []tar.Header{
		{Name: "files/a", Mode: 0o4777}, {Name: "../outside"}, {Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."},
	} {
		var seed bytes.Buffer
		entries := tar.NewWriter(&seed)
		for _, h := range []tar.Header{first, {Name: Database}} {
			if err := entries.WriteHeader(&h); err != nil {
				f.Fatal(err)
			}
		}
		f.Add(seed.Bytes())
	}
	packer, _ := zstd.NewWriter(nil) // it has no options
	f.Fuzz(func(t *testing.T, entries []byte) {
		if bytes.Contains(entries, []byte("GNU.sparse")) {
			t.Skip("only the disk bounds what holes unpack to")
		}
		top := t.TempDir()
		dir := filepath.Join(top, "scratch")
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		packed := packer.EncodeAll(entries, nil)
		whole := unpack(bytes.NewReader(packed), dir) == nil
		_ = filepath.WalkDir(top, func(path string, e fs.DirEntry, _ error) error { // a path may be too long to walk
			if !e.IsDir() && !e.Type().IsRegular() || path != top && !strings.HasPrefix(path+"/", dir+"/") {
				t.Errorf("it has made %s, a %v", path, e.Type())
			}
			return nil
		})
		if whole && unpack(bytes.NewReader(packed[:len(packed)-1]), t.TempDir()) == nil {
			t.Error("a backup that is cut short is taken for whole")
		}
	})
}
