package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"parley/internal/runtime/claude"
)

func (r *rig) wantFailure(piece string, args ...string) {
	r.Helper()
	out, err := r.server.Command(args...).CombinedOutput()
	if err == nil {
		r.Errorf("%v succeeded: %s", args, out)
	}
	r.wantText(string(out), piece)
}

func TestLIFE2LIFE11TheCommandsReportRotAndWhatAKilledBackupLeftIsErased(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{})
	r.parley("run", "echo", "marigold")
	id, elsewhere := r.newest(), t.TempDir()
	r.must(r.server.Stop())
	r.wantText(r.parley("doctor"), "ok    trees")

	packs, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/snapshots", id, "*.tar.zst"))
	content, err := os.ReadFile(packs[0])
	r.must(err)
	content[len(content)/2] ^= 1
	r.must(os.WriteFile(packs[0], content, 0o600))
	r.wantFailure("the saved working tree is damaged in "+id, "doctor")
	incomplete := "conversation " + id + ": its working tree's snapshot is damaged"
	r.wantFailure(incomplete, "backup", elsewhere+"/whole")
	r.another().wantFailure(incomplete, "restore", elsewhere+"/whole")

	// A pipe in a pack's place holds the next backup until it is killed.
	r.must(os.Remove(packs[0]))
	r.must(syscall.Mkfifo(packs[0], 0o600))
	killed := r.server.Command("backup", elsewhere+"/killed")
	r.must(killed.Start())
	pipe, err := os.OpenFile(packs[0], os.O_WRONLY, 0)
	r.must(err)
	r.must(killed.Process.Kill())
	_ = killed.Wait() // it reports the kill
	r.must(pipe.Close())
	leftovers := func() []string {
		parts, _ := filepath.Glob(elsewhere + "/.backup-*")
		scratch, _ := filepath.Glob(r.server.Dir + "/data/archive-*")
		return append(parts, scratch...)
	}
	if left := leftovers(); len(left) != 2 {
		t.Fatalf("the killed backup left %v", left)
	}

	r.start()
	r.wantText(r.parley("forget", id), "were not erased", elsewhere+"/whole, the backup of")
	if left := leftovers(); len(left) > 0 {
		t.Errorf("%v are still there", left)
	}
}
