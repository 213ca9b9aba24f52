package image

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func FuzzALayerStaysInItsRootAndWithinItsLimits(f *testing.F) {
	f.Add(archiveOf([]entry{folder("a", 0o755), file("a/b", 0o4755, "x"), hardLink("c", "a/b"), file("a/.wh.b", 0, "")}))
	f.Add(archiveOf([]entry{symlink("up", ".."), file("up/beside", 0o644, "x"), file("up/.wh.beside", 0, "")}))
	f.Fuzz(func(t *testing.T, layer []byte) {
		dir := t.TempDir()
		root, beside := filepath.Join(dir, "root"), filepath.Join(dir, "beside")
		must(t, os.Mkdir(root, 0o700))
		must(t, os.WriteFile(beside, []byte("kept"), 0o600))
		b := &Builder{Limits: Limits{Bytes: 4096, Files: 50}, Room: func(string) int64 { return 1 << 20 }}
		u, err := b.newUnpacker(root)
		must(t, err)
		defer u.Close()
		_ = u.unpack(t.Context(), bytes.NewReader(layer)) // a refused layer must keep to the rules too

		kept, _ := os.ReadFile(beside)
		if entries, _ := os.ReadDir(dir); len(entries) != 2 || string(kept) != "kept" {
			t.Errorf("beside the root are %v, with %q", entries, kept)
		}
		var size int64
		must(t, filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			if info.Mode()&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeDevice|fs.ModeNamedPipe) != 0 {
				t.Errorf("%s is %v", name, info.Mode())
			}
			if info.Mode().IsRegular() {
				size += info.Size()
			}
			return nil
		}))
		if size > b.Limits.Bytes {
			t.Errorf("the root has %d bytes", size)
		}
	})
}
