package box

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestBOX8OnlyWhatIsSmallAndHasNothingPrivateIsCopied(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	etc := Real(t.TempDir())[0]
	for name, content := range map[string]string{
		"vim/vimrc": "set number", "perl/a.conf": "", "perl/a.key": "swordfish", "mime.types": strings.Repeat("x", 20<<10),
	} {
		path := filepath.Join(etc, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../perl/a.key", filepath.Join(etc, "vim/link")); err != nil {
		t.Fatal(err)
	}
	var copied []string
	for _, entries := range findSystem(etc).Small {
		for _, entry := range entries {
			copied = append(copied, strings.TrimPrefix(entry.Path, etc)+"="+entry.Content)
		}
	}
	if got := strings.Join(copied, ", "); got != "/vim=, /vim/link=../perl/a.key, /vim/vimrc=set number" {
		t.Errorf("these are copied: %s", got)
	}
}
