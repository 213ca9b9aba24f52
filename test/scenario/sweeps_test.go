package scenario

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// plant makes a file of the owner's.
func (w *world) plant(path string) string {
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte("petunia"), 0o600))
	return path
}

func (w *world) wantThere(paths ...string) {
	w.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			w.Error(err)
		}
	}
}

func TestLIFE11OnlyParleysOwnObjectsAreErasedFromTheSnapshotStore(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		id, store := w.newest().ID, w.dir+"/snapshots/"
		owners := []string{
			w.plant(store + "certificates/2026/site.pem"),
			w.plant(store + "certificates/site.tar.zst"),
			w.plant(store + "unknownsomeb/notes"),
			w.plant(store + string(id) + "/rescued.tar.zst"),
		}
		stray := w.plant(store + "unknownsomeb/aaaaaaaaaaaaaaaa.tar.zst")
		w.reply(ana, root, "{write b}")
		w.wantAbsent(w.forget(id), "certificates")
		w.week()
		w.wantThere(owners...)
		w.wantGone(stray)
	})
}

func TestLIFE11ABackupOrAFolderOfTheOwnersInTheDataFolderIsNotSwept(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{write a}")
		owners := []string{
			w.plant(w.dir + "/archive-2026/notes"),
			w.plant(w.dir + "/archive-2026-12.tar.zst"),
			w.plant(w.dir + "/.backup-2026.tar.zst"),
		}
		w.must(os.Mkdir(w.dir+"/archive-2027", 0o700))
		for _, name := range []string{"archive-2027-01-02.tar.zst", ".backup-20270102", "archive-2027/1"} {
			path := filepath.Join(w.dir, name)
			_, err := w.place().Backup(w.Context(), path)
			w.must(err)
			owners = append(owners, path)
		}
		w.wantAbsent(w.forget(w.newest().ID), "cut off")
		w.wantThere(owners...)
	})
}

func TestLIFE11AnOldDatabaseFromBeforeAMigrationGetsItsThirtyDays(t *testing.T) {
	scenario(t, func(w *world) {
		const day = 24 * time.Hour
		restartAfter := func(pause time.Duration) {
			w.stop()
			w.pass(pause)
			w.start()
			w.pass(time.Minute)
		}
		old := w.plant(w.dir + "/parley.db.migrated")
		w.must(os.Chtimes(old, time.Time{}, time.Now().Add(-100*day)))
		restartAfter(0)
		w.wantText(w.log.String(), old, "on=2000-01-31")
		restartAfter(29 * day)
		w.wantThere(old)
		restartAfter(2 * day)
		w.wantGone(old)
	})
}
