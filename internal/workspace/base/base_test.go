package base

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// rig is a database and a blob store that several nodes share.
type rig struct {
	*testing.T
	db    *store.Store
	blobs *watchedBlobs
}

// watchedBlobs counts the indexes that are read, and calls afterPut if that is set.
type watchedBlobs struct {
	snapshot.Folder
	indexReads atomic.Int64
	afterPut   func()
}

func (w *watchedBlobs) Get(ctx context.Context, group, name string) (io.ReadCloser, error) {
	if strings.HasSuffix(name, ".index") {
		w.indexReads.Add(1)
	}
	return w.Folder.Get(ctx, group, name)
}

func (w *watchedBlobs) Put(ctx context.Context, group, name, file string) error {
	err := w.Folder.Put(ctx, group, name, file)
	if w.afterPut != nil {
		w.afterPut()
	}
	return err
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, blobs: &watchedBlobs{Folder: snapshot.Folder(t.TempDir())}}
	var err error
	r.db, err = store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"))
	r.must(err)
	db := r.db
	t.Cleanup(func() { db.Close() })
	return r
}

func (r *rig) must(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(f func(context.Context, *store.Tx) error) {
	r.Helper()
	r.must(r.db.Write(r.Context(), f))
}

func (r *rig) node(name string) *Store {
	dir := r.TempDir()
	r.must(os.Mkdir(filepath.Join(dir, "snapshots"), 0o700))
	return New(Options{
		Dir: dir, Store: r.db, Blobs: r.blobs, Node: name, Overlays: true,
		Room: func() int64 { return 1 << 40 }, Log: slog.New(slog.DiscardHandler),
	})
}

func (r *rig) draft(s *Store) *Draft {
	d, err := s.Draft(r.Context())
	r.must(err)
	for _, folder := range []string{"work", "tmp"} {
		r.must(os.Mkdir(filepath.Join(d.Dir, folder), 0o755))
		r.must(os.WriteFile(filepath.Join(d.Dir, folder, "file"), []byte("built"), 0o644))
	}
	return d
}

var treeFolders = []string{"work", "home", "history"}

func (r *rig) build(s *Store) ID {
	r.Helper()
	d := r.draft(s)
	defer d.Discard()
	id, err := d.Keep(r.Context(), treeFolders, nil)
	r.must(err)
	return id
}

// retire retires a base so long ago that its grace is over.
func (r *rig) retire(id ID) {
	r.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.RetireBase(ctx, string(id), store.At(time.Now().Add(-time.Second)))
	})
}

func (r *rig) refer(conversation chat.ConversationID, id ID) error {
	return r.db.Write(r.Context(), func(ctx context.Context, tx *store.Tx) error {
		err := tx.AddConversation(ctx, store.AddConversationParams{ID: conversation, Thread: string(conversation)})
		if err != nil {
			return err
		}
		return Refer(ctx, tx, conversation, id)
	})
}

func (r *rig) wantUsable(s *Store, id ID) {
	r.Helper()
	dir, release, err := s.Use(r.Context(), id)
	r.must(err)
	defer release()
	if got, err := os.ReadFile(filepath.Join(dir, "work/file")); string(got) != "built" {
		r.Fatalf("the base has %q: %v", got, err)
	}
}

func names(dir string) (all []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		all = append(all, e.Name())
	}
	return all
}

func (r *rig) groups() []string { return names(string(r.blobs.Folder)) }

func (r *rig) wantNoBase() {
	r.Helper()
	rows, err := r.db.ListBases(r.Context())
	r.must(err)
	if len(rows) > 0 || len(r.groups()) > 0 {
		r.Fatalf("left: %v and %v", rows, r.groups())
	}
}

// rot changes a byte of a base's pack, and returns the pack's path.
func (r *rig) rot(id ID) string {
	packs, _ := filepath.Glob(filepath.Join(string(r.blobs.Folder), id.Group(), "*.tar.zst"))
	content, err := os.ReadFile(packs[0])
	r.must(err)
	content[len(content)/2]++
	r.must(os.WriteFile(packs[0], content, 0o600))
	return packs[0]
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestBASE5ABaseIsUnpackedOnceOnEachNode(t *testing.T) {
	r := newRig(t)
	builder, other := r.node("a"), r.node("b")
	id := r.build(builder)
	r.wantUsable(builder, id)
	if exists(filepath.Join(builder.folder(id), "tmp")) || r.blobs.indexReads.Load() != 0 {
		t.Error("the draft's named folders alone are to become its node's copy")
	}
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() { r.wantUsable(other, id) })
	}
	users.Wait()
	if reads := r.blobs.indexReads.Load(); reads != 1 {
		t.Errorf("it was unpacked %d times", reads)
	}
	if size, err := other.Size(t.Context(), id); size < 100 || size > 2000 {
		t.Errorf("its size is %d: %v", size, err)
	}
}

func TestBASE5ACopyFromAnEarlierBootCountsOnlyIfItWasSynced(t *testing.T) {
	r := newRig(t)
	s := r.node("a")
	id := r.build(s)
	reboot := func() {
		r.must(os.WriteFile(filepath.Join(s.folder(id), unpackedFile), []byte("owner 0 boot earlier"), 0o600))
	}
	reboot()
	r.must(os.Truncate(filepath.Join(s.folder(id), "work/file"), 0))
	r.wantUsable(s, id)
	r.must(s.Tidy(t.Context()))
	reboot()
	r.wantUsable(s, id)
	if reads := r.blobs.indexReads.Load(); reads != 1 || len(names(s.unfinished(""))) > 0 {
		t.Errorf("it was unpacked %d times, and left %v", reads, names(s.unfinished("")))
	}
}

func TestBASE6ADamagedBaseIsRefusedAndThenMendedByANodeThatHasIt(t *testing.T) {
	r := newRig(t)
	first, second := r.node("a"), r.node("b")
	id := r.build(first)
	r.wantUsable(second, id)
	// The second node mends a base that the first has mended since the second unpacked it.
	for _, mender := range []*Store{first, second} {
		pack := r.rot(id)
		newcomer := r.node("c")
		if _, _, err := newcomer.Use(t.Context(), id); !errors.Is(err, snapshot.ErrDamaged) {
			t.Fatalf("got %v", err)
		}
		if exists(newcomer.folder(id)) || len(names(newcomer.unfinished(""))) > 0 {
			t.Error("a part of the base was left")
		}
		r.must(mender.Tidy(t.Context()))
		r.wantUsable(newcomer, id)
		if exists(pack) {
			t.Error("the damaged pack stays")
		}
	}
}

func TestBASE6DamageIsFoundWithoutAThread(t *testing.T) {
	r := newRig(t)
	s, bare := r.node("a"), r.node("b")
	sound, id := r.build(s), r.build(s)
	r.must(r.refer("one", id))
	r.rot(id)
	damaged, err := bare.Survey(t.Context(), time.Minute)
	if err != nil || len(damaged) != 1 || damaged[0].Base != id || damaged[0].Conversations != 1 {
		t.Fatalf("got %v: %v", damaged, err)
	}
	r.must(bare.Scrub(t.Context()), bare.Secure(t.Context(), sound))
	if err := bare.Secure(t.Context(), id); !errors.Is(err, snapshot.ErrDamaged) {
		t.Errorf("a node that cannot mend it says %v", err)
	}
	r.must(s.Secure(t.Context(), id))
	if damaged, err := bare.Survey(t.Context(), time.Minute); err != nil || len(damaged) > 0 {
		t.Errorf("got %v: %v", damaged, err)
	}
}

func TestBASE6ACopyThatHasChangedMendsNothing(t *testing.T) {
	r := newRig(t)
	s := r.node("a")
	id := r.build(s)
	r.must(os.Remove(r.rot(id)), os.WriteFile(filepath.Join(s.folder(id), "work/file"), []byte("other"), 0o644))
	if err := s.Secure(t.Context(), id); !errors.Is(err, snapshot.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestBASE5ACopyThatHasChangedIsUnpackedAgainForANewThread(t *testing.T) {
	r := newRig(t)
	s := r.node("a")
	s.Overlays = false
	id, dir := r.build(s), t.TempDir()
	r.must(os.WriteFile(filepath.Join(s.folder(id), "work/file"), []byte("other"), 0o644))
	lower, release, err := s.Lay(t.Context(), id, dir)
	r.must(err)
	defer release()
	if got, err := os.ReadFile(filepath.Join(dir, "work/file")); string(got) != "built" || lower != "" {
		t.Errorf("it has %q over %q: %v", got, lower, err)
	}
}

func TestBASE4ABaseGoesOnceNothingNeedsIt(t *testing.T) {
	r := newRig(t)
	s := r.node("a")
	current, justRetired, needed, unneeded := r.build(s), r.build(s), r.build(s), r.build(s)
	r.write(func(ctx context.Context, tx *store.Tx) error { return Retire(ctx, tx, justRetired) })
	r.retire(needed)
	r.retire(unneeded)
	r.must(r.refer("one", needed), s.Sweep(t.Context()), s.Tidy(t.Context()))
	for id, want := range map[ID]bool{current: true, justRetired: true, needed: true, unneeded: false} {
		if slices.Contains(r.groups(), id.Group()) != want || exists(s.folder(id)) != want {
			t.Errorf("whether %s is left is not %t", id, want)
		}
	}
	if err := r.refer("late", unneeded); !errors.Is(err, ErrSwept) {
		t.Errorf("a reference to a swept base: %v", err)
	}
	if _, _, err := s.Use(t.Context(), unneeded); !errors.Is(err, snapshot.ErrDamaged) {
		t.Errorf("the use of a swept base: %v", err)
	}
}

func TestPOD10ASweptBasesImagesAreDeletedOnceTheRegistryAnswers(t *testing.T) {
	r := newRig(t)
	s := r.node("a")
	r.build(s)
	swept := r.build(s)
	r.retire(swept)
	s.DeleteImages = func(context.Context, string) error { return io.ErrUnexpectedEOF }
	if err := s.Sweep(t.Context()); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("with no registry, the sweep gave %v", err)
	}
	var deleted []ID
	s.DeleteImages = func(_ context.Context, id string) error {
		deleted = append(deleted, ID(id))
		return nil
	}
	r.must(s.Sweep(t.Context()), s.Sweep(t.Context()))
	if !slices.Equal(deleted, []ID{swept}) {
		t.Errorf("the images of %q were deleted", deleted)
	}
}

func TestBASE4AFailedDraftLeavesNothing(t *testing.T) {
	r := newRig(t)
	s := r.node("a")
	d := r.draft(s)
	refusal := errors.New("no")
	_, err := d.Keep(t.Context(), treeFolders, func(context.Context, *store.Tx, ID) error { return refusal })
	d.Discard()
	if !errors.Is(err, refusal) || exists(d.Dir) {
		t.Errorf("got %v", err)
	}
	r.wantNoBase()
}

func TestBASE4ADraftIsSweptOnlyIfItsNodeHasDied(t *testing.T) {
	r := newRig(t)
	s, other := r.node("a"), r.node("b")
	r.write(func(ctx context.Context, tx *store.Tx) error { return tx.AddNode(ctx, store.AddNodeParams{ID: "a"}) })
	r.blobs.afterPut = func() { r.must(other.Sweep(t.Context()), s.Sweep(t.Context()), s.Tidy(t.Context())) }
	id := r.build(s)
	r.wantUsable(other, id)
	r.retire(id)

	r.write(func(ctx context.Context, tx *store.Tx) error { return tx.DeleteNode(ctx, "a", "") })
	r.blobs.afterPut = func() {
		r.must(other.Sweep(t.Context()))
		r.blobs.afterPut = nil
	}
	d := r.draft(s)
	defer d.Discard()
	if _, err := d.Keep(t.Context(), treeFolders, nil); err == nil {
		t.Error("a draft that was swept has become a base")
	}
	r.wantNoBase()
}

func TestBASE4ARestartedNodeClearsAwayItsDraft(t *testing.T) {
	r := newRig(t)
	s := r.node("a")
	d := r.draft(s)
	// The process ends in the upload, and runs nothing more.
	died := make(chan struct{})
	r.blobs.afterPut = func() {
		close(died)
		select {}
	}
	go d.Keep(t.Context(), treeFolders, nil) //nolint:errcheck // it never returns
	<-died
	r.must(New(s.Options).Tidy(t.Context()))
	r.wantNoBase()
	if exists(d.Dir) {
		t.Error("the draft's folder stays")
	}
}

func TestBASE4ABaseThatTheDatabaseDoesNotKnowStaysForAWeek(t *testing.T) {
	r := newRig(t)
	id := r.build(r.node("a"))
	var err error
	r.db, err = store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "older"))
	r.must(err)
	defer r.db.Close()
	s := r.node("a")
	r.must(s.Sweep(t.Context()), s.Sweep(t.Context()))
	row, err := r.db.GetBase(t.Context(), string(id))
	r.must(err)
	if len(r.groups()) != 1 || time.Until(row.SweepAt.Time) < 6*24*time.Hour {
		t.Errorf("%v stay until %v", r.groups(), row.SweepAt)
	}
}

func TestBASE5ANodeKeepsFewIdleBasesAndNoneOnATightDisk(t *testing.T) {
	r := newRig(t)
	s := r.node("a")
	current := r.build(s)
	var retired []ID
	for range keptIdle + 2 {
		id := r.build(s)
		r.wantUsable(s, id)
		r.must(r.refer(chat.ConversationID(id), id))
		r.retire(id)
		retired = append(retired, id)
	}
	inUse, oldest := retired[0], retired[1]
	defer s.Hold(inUse)()
	// The copy that goes is the last that can mend this base.
	r.rot(oldest)
	wantUnpacked := func(want ...ID) {
		t.Helper()
		r.must(s.Tidy(t.Context()))
		got, err := s.listUnpacked()
		r.must(err)
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("unpacked: %v, want %v", got, want)
		}
	}
	wantUnpacked(append([]ID{current, inUse}, retired[2:]...)...)
	s.Room = func() int64 { return tightRoom - 1 }
	wantUnpacked(current, inUse)
	r.wantUsable(s, oldest)
}
