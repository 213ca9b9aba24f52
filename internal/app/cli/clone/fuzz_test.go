package clone

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzARepositorysFolderIsInTheCheckout(f *testing.F) {
	for _, seed := range []string{".", "app/lib", "../x", "out/x", "/etc", ".git/hooks", "a/./b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		top, outside := t.TempDir(), t.TempDir()
		if err := os.Symlink(outside, filepath.Join(top, "out")); err != nil {
			t.Skip(err)
		}
		dir, err := makeFolder(top, name)
		if made, _ := os.ReadDir(outside); len(made) > 0 {
			t.Errorf("it made %v through a link", made)
		}
		if err == nil && (!strings.HasPrefix(dir, top+"/") || strings.Contains(dir+"/", "/.git/")) {
			t.Errorf("got %q", dir)
		}
	})
}
