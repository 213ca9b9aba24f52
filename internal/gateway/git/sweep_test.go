package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"parley/test/gittest"
)

// swept has mirrors on a disk whose room the test sets.
type swept struct {
	*testing.T
	*Mirrors
	room atomic.Int64
}

func newSwept(t *testing.T) *swept {
	t.Parallel()
	s := &swept{T: t}
	s.room.Store(2 * tightRoom)
	s.Mirrors = &Mirrors{Dir: t.TempDir(), Room: s.room.Load}
	return s
}

func (s *swept) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// mirrored makes the mirror of a new repository.
func (s *swept) mirrored() mirror {
	s.Helper()
	r := Repo{URL: gittest.New(s.T).URL, Token: gittest.Token}
	_, err := s.Tip(s.Context(), r)
	s.must(err)
	return s.of(r)
}

func (s *swept) age(m mirror, by time.Duration) {
	s.Helper()
	s.must(os.Chtimes(m.dir, time.Time{}, time.Now().Add(-by)))
}

// wantKept sweeps, and wants just these folders to be left.
func (s *swept) wantKept(kept ...mirror) {
	s.Helper()
	s.must(s.Sweep(s.Context()))
	left, err := os.ReadDir(s.Dir)
	s.must(err)
	for _, m := range kept {
		if !m.exists() {
			s.Errorf("%s is gone", m.dir)
		}
	}
	if len(left) != len(kept) {
		s.Fatalf("left are %v, want %d", left, len(kept))
	}
}

func TestGIT10AMirrorThatNobodyUsesIsRemovedAndComesBack(t *testing.T) {
	s := newSwept(t)
	unused, asked, known := s.mirrored(), s.mirrored(), s.mirrored()
	before, err := s.KnownTip(t.Context(), unused.Repo)
	s.must(err)
	tip, _, err := s.bringTip(t.Context(), asked.Repo, asked.dir, listing{head: heads + "trunk"})
	s.must(err)
	for _, m := range []mirror{unused, asked, known, tip} {
		s.age(m, keptUnused+time.Hour)
	}
	s.must(os.MkdirAll(filepath.Join(s.of(Repo{URL: "crashed"}).dir+draftSuffix, "objects"), 0o700))
	_, err = s.Tip(t.Context(), asked.Repo)
	s.must(err)
	_, err = s.KnownTip(t.Context(), known.Repo)
	s.must(err)
	s.wantKept(asked, known)

	after, err := s.Tip(t.Context(), unused.Repo)
	if err != nil || after != before {
		t.Errorf("the repository is at %+v, %v, and was at %+v", after, err, before)
	}
}

func TestGIT10ATightDiskKeepsOnlyTheMirrorsThatAreInUse(t *testing.T) {
	s := newSwept(t)
	fresh, idle, pushedTo, fetchedInto := s.mirrored(), s.mirrored(), s.mirrored(), s.mirrored()
	s.must(os.Mkdir(filepath.Join(pushedTo.dir, incoming+"1"), 0o700))
	unlock, err := s.locks.lock(t.Context(), fetchedInto.dir)
	s.must(err)
	for _, m := range []mirror{idle, pushedTo, fetchedInto} {
		s.age(m, 2*keptWhenTight)
	}
	s.wantKept(fresh, idle, pushedTo, fetchedInto)
	s.room.Store(tightRoom - 1)
	s.wantKept(fresh, pushedTo, fetchedInto)

	// After a restart, no push is under way.
	unlock()
	s.Mirrors = &Mirrors{Dir: s.Dir, Room: s.Room}
	s.wantKept(fresh)
}

func TestGIT10AFirstDownloadEndsAtTheDisksReserve(t *testing.T) {
	s := newSwept(t)
	err := s.whileThereIsRoom(t.Context(), func(ctx context.Context) error {
		s.room.Store(-1)
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, ErrNoRoom) {
		t.Errorf("a download that fills the disk gives %v", err)
	}
	_, err = s.Tip(t.Context(), Repo{URL: gittest.New(t).URL, Token: gittest.Token})
	if !errors.Is(err, ErrNoRoom) {
		t.Errorf("a new repository on a full disk gives %v", err)
	}
	s.wantKept()
}
