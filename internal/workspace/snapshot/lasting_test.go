package snapshot

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

// mapped maps a file for writing, and closes it, as a database may.
func (r *rig) mapped(path string) []byte {
	f, err := os.OpenFile(filepath.Join(r.Dir, path), os.O_RDWR, 0)
	r.must(err)
	defer f.Close()
	memory, err := unix.Mmap(int(f.Fd()), 0, blockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	r.must(err)
	return memory
}

func TestLIFE2EachWriteThroughAMappingIsInTheNextSnapshot(t *testing.T) {
	r := newRig(t)
	r.sh("head -c 8K /dev/urandom > work/db")
	memory := r.mapped("work/db")
	var ref Ref
	for _, text := range []string{"one", "two", "three"} {
		copy(memory, text)
		r.sh("true")
		ref = r.save()
		r.wantRestores(ref, r.describe(r.Tree))
	}
	if again := r.save(); again.Index != ref.Index {
		t.Error("a mapped file that had not changed was stored again")
	}
	copy(memory, "last")
	r.must(unix.Munmap(memory))
	r.wantRestores(r.save(), r.describe(r.Tree))
	if r.readState().byPath()["work/db"].HadWriter {
		t.Error("with its writer gone, the file is still read at each capture")
	}
}

func TestLIFE2AThoroughCaptureFindsAChangeThatLeftNoTrace(t *testing.T) {
	r := newRig(t)
	r.sh("head -c 8K /dev/urandom > work/db; truncate -s 9M work/db; head -c 1M /dev/zero > work/zeros")
	first := r.save()
	r.Tree = r.wantRestores(first, r.describe(r.Tree))
	r.sh("true")
	if ref, err := r.CaptureThoroughly(t.Context()); err != nil || ref.Index != first.Index {
		t.Fatalf("a restored tree counts as changed: %v", err)
	}
	memory := r.mapped("work/db")
	defer func() { r.must(unix.Munmap(memory)) }()
	copy(memory, "one")
	r.sh("true")
	r.save()
	// This is a file system that does not tell of the writer, such as overlayfs.
	last := r.readState()
	last.byPath()["work/db"].HadWriter = false
	r.must(r.writeState(last))
	copy(memory, "two")
	ref, err := r.CaptureThoroughly(t.Context())
	r.must(err)
	_, err = r.Upload(t.Context(), ref)
	r.must(err)
	r.wantRestores(ref, r.describe(r.Tree))
}

func TestLIFE2AnyDateComesBack(t *testing.T) {
	r := newRig(t)
	r.sh(`cd work; for date in 1902-01-01 1970-01-01 '2262-04-12 00:00:00.5' '2286-11-20 17:46:40.123456789' 2400-01-01
		do echo x > "f$date"; mkdir "d$date"; ln -s x "l$date"; touch -h -d "$date" ?"$date"; done`)
	want := r.describe(r.Tree)
	if !strings.Contains(want, " 10000000000.123456789") {
		t.Skip("this file system does not hold the year 2286")
	}
	r.wantRestores(r.save(), want)
	for _, date := range []time.Time{time.Unix(-1<<40, 7), time.Unix(1<<55, 999_999_999), time.Unix(-1, 1)} {
		var e entry
		e.setModified(date)
		if !e.modified().Equal(date) {
			t.Errorf("%v became %v", date, e.modified())
		}
	}
}

// rescue unpacks a snapshot's packs with the system's tar.
func (r *rig) rescue(ref Ref) string {
	dir := r.TempDir()
	for _, pack := range ref.Packs {
		packed, err := os.ReadFile(filepath.Join(r.blobDir, r.Group, pack.Name))
		r.must(err)
		plain, err := zstd.DecodeTo(nil, packed)
		r.must(err, os.WriteFile(dir+"/pack.tar", plain, 0o600))
		r.shIn(dir, "tar -xf pack.tar")
	}
	return dir
}

func TestLIFE2HolesAreSkippedAndComeBackAsHoles(t *testing.T) {
	r := newRig(t)
	r.sh(`cd work; truncate -s 49G a.img b.img; echo middle | dd of=b.img bs=1M seek=20000 conv=notrunc
		echo end >> b.img; echo after > c`)
	ref := r.save()
	if holds := ref.Packs[0].Holds; len(ref.Packs) != 1 || holds > 64<<10 {
		t.Fatalf("the holes were read: %+v", ref)
	}
	to := r.place()
	r.must(to.Restore(t.Context(), ref, 0))
	for _, dir := range []string{to.Dir, r.rescue(ref)} {
		got := r.shIn(dir, `cd work; stat -c %s a.img b.img; dd if=b.img bs=1M skip=20000 count=1 status=none | head -1
			tail -c 4 b.img; cat c; [ $(du -sk . | cut -f1) -lt 500 ]`)
		if want := "52613349376\n52613349380\nmiddle\nend\nafter\n"; got != want {
			t.Errorf("got %q", got)
		}
	}
}

func TestLIFE2AnyLayoutOfHolesComesBackAndTarReadsIt(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 40 {
		name := []string{"f", "GNU-sparse.map=\n", "caf\xe9", strings.Repeat("long", 50)}[i%4]
		f, err := os.Create(fmt.Sprint(r.Dir, "/work/", name, i))
		r.must(err, f.Truncate(random.Int64N(2<<20)))
		for range random.IntN(6) {
			_, err := f.WriteAt(bytes.Repeat([]byte{byte(i)}, random.IntN(200_000)), random.Int64N(2<<20))
			r.must(err)
		}
		r.must(f.Close())
	}
	r.sh("true")
	ref := r.save()
	r.wantRestores(ref, r.describe(r.Tree))
	r.shIn(r.rescue(ref), "diff -r work "+r.Dir+"/work")
	// A restore then has to step over these in their packs.
	r.sh("rm work/f?")
	r.wantRestores(r.save(), r.describe(r.Tree))
}

func TestTheLongestListOfExtentsCanBeRead(t *testing.T) {
	var extents []extent
	for i := range int64(maxExtents) {
		extents = append(extents, extent{1<<62 + i<<32, 1 << 21})
	}
	var pack bytes.Buffer
	e := &entry{Path: strings.Repeat(strings.Repeat("d", 255)+"/", maxDepth) + "f", Size: 1<<63 - 1}
	if err := writeHeader(&pack, e, extents); err != nil {
		t.Fatal(err)
	}
	header, got, err := readHeader(&pack)
	if err != nil || header.Name != e.Path || header.Size != e.Size || !slices.Equal(got[:maxExtents], extents) {
		t.Errorf("got %d extents, %v", len(got), err)
	}
}

func TestLIFE2AHoleThatAPackHoldsAsZerosComesBackAsAHole(t *testing.T) {
	r := newRig(t)
	const size = 8 << 20
	spool := spooler{tree: r.Tree}
	pack, err := spool.write(".tar.zst", func(w io.Writer, _ string) error {
		archive := tar.NewWriter(w)
		r.must(archive.WriteHeader(&tar.Header{Name: "work/img", Size: size, Format: tar.FormatGNU}))
		_, err := archive.Write(make([]byte, size))
		return errors.Join(err, archive.Close())
	})
	r.must(err)
	index, err := spool.write(".index", func(w io.Writer, _ string) error {
		_, err := w.Write(encoded([]entry{{Path: "work/img", Mode: 0o600, Size: size, Pack: pack.Name}}))
		return err
	})
	r.must(err, r.upload(t.Context(), pack), r.upload(t.Context(), index))
	to := r.place()
	r.must(to.Restore(t.Context(), Ref{Index: index, Packs: []Object{pack}}, 0))
	if got := r.shIn(to.Dir, "stat -c '%s %b' work/img"); got != "8388608 0\n" {
		t.Errorf("got %q", got)
	}
}

func TestLIFE11DataPastTheLimitIsRefusedBeforeItIsRead(t *testing.T) {
	c := &capture{scanner: scanner{bytes: maxBytes - 1}}
	if err := c.add(io.Discard, &entry{Size: 2}, nil, nil); !errors.Is(err, ErrTooBig) {
		t.Errorf("got %v", err)
	}
}

func TestLIFE11ASmallCaptureDoesNotWaitForLargeOnes(t *testing.T) {
	large, small := newRig(t), newRig(t)
	large.sh("head -c 20M /dev/zero > work/big")
	small.sh("echo a > work/a; truncate -s 49G work/disk.img")
	synctest.Test(t, func(t *testing.T) {
		slots := NewSlots(1)
		large.Slots, small.Slots = slots, slots
		// Another large capture is at work.
		slots.later <- struct{}{}
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() {
			_, err := large.Capture(ctx)
			ended <- err
		}()
		synctest.Wait()
		if _, err := small.Capture(t.Context()); err != nil || len(ended) > 0 {
			t.Errorf("the small one gave %v, and %d large ones have ended", err, len(ended))
		}
		stop()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("a stop gave %v", err)
		}
		<-slots.later
		if _, err := large.Capture(t.Context()); err != nil || len(slots.first)+len(slots.later) > 0 {
			t.Errorf("got %v, or a slot is still taken", err)
		}
	})
}

// disk gives a tree that much room, and returns the least that was ever left.
func (r *rig) disk(t *Tree, room int64) (least *int64) {
	dir := t.Dir
	used := func() (n int64) {
		_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, _ error) error {
			if info, err := d.Info(); err == nil && info.Mode().IsRegular() {
				n += info.Size()
			}
			return nil
		})
		return n
	}
	size := room + used()
	t.Room = func() int64 {
		room = min(room, size-used())
		return size - used()
	}
	return &room
}

func TestLIFE11WorkThatDoesNotFitStopsShortOfTheReserve(t *testing.T) {
	r := newRig(t)
	r.sh("head -c 6M /dev/urandom > work/big")
	least := r.disk(&r.Tree, 4<<20)
	_, err := r.Capture(t.Context())
	left, _ := os.ReadDir(r.spool(""))
	if !errors.Is(err, ErrNoRoom) || *least < 0 || len(left) > 0 {
		t.Errorf("a capture gave %v, took the room to %d, and left %v", err, *least, left)
	}
	r.disk(&r.Tree, 8<<20)
	ref := r.save()

	to := r.place()
	least = r.disk(&to, 4<<20)
	if err := to.Restore(t.Context(), ref, 0); !errors.Is(err, ErrNoRoom) || errors.Is(err, ErrDamaged) || *least < 0 {
		t.Errorf("a restore gave %v, and took the room to %d", err, *least)
	}
	if err := to.Download(t.Context(), ref.Packs[0], nil); !errors.Is(err, ErrNoRoom) {
		t.Errorf("a copy gave %v", err)
	}
}

func (r *rig) rot(o Object) {
	path := filepath.Join(r.blobDir, r.Group, o.Name)
	content, err := os.ReadFile(path)
	r.must(err)
	content[len(content)/2] ^= 1
	r.must(os.WriteFile(path, content, 0o600))
}

func (r *rig) mend(ref Ref) (Ref, error) {
	damaged, err := r.Damaged(r.Context(), ref)
	r.must(err)
	if len(damaged) == 0 {
		r.Fatal("the damage was not found")
	}
	mended, err := r.Mend(r.Context(), ref, damaged)
	if err == nil {
		_, err = r.Upload(r.Context(), mended)
	}
	return mended, err
}

func TestLIFE2ADamagedSnapshotIsMendedOnlyWithWhatItHeld(t *testing.T) {
	r := newRig(t)
	r.sh("head -c 100K /dev/urandom > work/a")
	older, olderTree := r.save(), r.describe(r.Tree)
	r.sh("echo b > work/b")
	newer, newerTree := r.save(), r.describe(r.Tree)
	r.sh("echo unsaved > work/b; touch work/a work/c")
	r.rot(older.Packs[0])
	r.rot(newer.Index)

	older, err := r.mend(older)
	r.must(err)
	r.wantRestores(older, olderTree)
	newer, err = r.mend(newer)
	r.must(err)
	r.wantRestores(newer, newerTree)

	r.rot(newer.Packs[0])
	for _, script := range []string{"echo B > work/b", "rm work/b"} {
		r.sh(script)
		if _, err := r.mend(newer); !errors.Is(err, ErrDamaged) {
			t.Errorf("after %q, got %v", script, err)
		}
	}
}
