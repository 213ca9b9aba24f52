package snapshot_test

import (
	"path/filepath"
	"testing"

	"parley/internal/workspace/snapshot"
	"parley/test/snapshottest"
)

func TestFolder(t *testing.T) {
	snapshottest.Run(t, snapshot.Folder(t.TempDir()), snapshot.Folder(filepath.Join(t.TempDir(), "unmounted")))
}
