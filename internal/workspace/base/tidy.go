package base

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

const (
	// keptIdle is how many retired bases stay unpacked for the sleeping conversations that may wake on them.
	keptIdle = 3
	// With less room than tightRoom, none does.
	tightRoom = 2 << 30
)

// Tidy looks after this node's unpacked bases. It mends stored bases from them, removes those that are not worth
// their room, and makes the rest safe from a power cut.
func (s *Store) Tidy(ctx context.Context) error {
	s.dropUnfinished(ctx)
	// The folders are read first, since a base has its row before its folder.
	unpacked, err := s.listUnpacked()
	if err != nil {
		return err
	}
	rows, err := s.Store.ListBases(ctx)
	if err != nil {
		return err
	}
	var errs []error
	byID := map[ID]store.Base{}
	for _, row := range rows {
		byID[ID(row.ID)] = row
		// Other nodes cannot tell that this one has restarted.
		if row.State == store.BaseDraft && s.isDue(row, true) {
			errs = append(errs, s.sweep(ctx, row))
		}
	}
	idle := 0
	for _, id := range unpacked {
		row := byID[id]
		if !row.Stored() || !s.isUnpacked(id) {
			errs = append(errs, s.drop(ctx, id))
			continue
		}
		isIdle := row.State != store.BaseCurrent && !s.isHeld(id)
		if isIdle {
			idle++
		}
		if isIdle && (idle > keptIdle || s.Room() < tightRoom) {
			errs = append(errs, s.dropIfStored(ctx, id))
			continue
		}
		if row.Damage != "" {
			errs = append(errs, s.mend(ctx, id))
		}
		errs = append(errs, panics.Await(ctx, func() error { return s.sync(id) }))
	}
	errs = append(errs, s.countDamaged(ctx))
	return errors.Join(errs...)
}

// dropUnfinished removes what a crash has left of drafts, and of copies that were on their way in or out.
func (s *Store) dropUnfinished(ctx context.Context) {
	left, _ := os.ReadDir(s.unfinished("")) // the folder is made when it is first needed
	for _, e := range left {
		id, _, _ := strings.Cut(e.Name(), ".")
		if !s.isWorkedOn(ID(id), e.Name() == id) {
			s.erase(ctx, s.unfinished(e.Name()))
		}
	}
}

// isWorkedOn reports whether a draft is being built, or a base is being unpacked.
func (s *Store) isWorkedOn(id ID, draft bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.held[id]
	return h != nil && (draft || len(h.unpacking) > 0)
}

// listUnpacked lists the bases that have a folder here, with the one that was used last first.
func (s *Store) listUnpacked() ([]ID, error) {
	entries, err := os.ReadDir(s.folder(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []ID
	usedAt := map[ID]time.Time{}
	for _, e := range entries {
		if !idPattern.MatchString(e.Name()) {
			continue
		}
		id := ID(e.Name())
		ids = append(ids, id)
		if info, err := os.Stat(filepath.Join(s.folder(id), unpackedFile)); err == nil {
			usedAt[id] = info.ModTime()
		}
	}
	slices.SortStableFunc(ids, func(a, b ID) int { return usedAt[b].Compare(usedAt[a]) })
	return ids, nil
}

// dropIfStored reads a base back from the blob store before it gives up the copy from which the base can be mended.
func (s *Store) dropIfStored(ctx context.Context, id ID) error {
	if err := s.mend(ctx, id); err != nil && !errors.Is(err, snapshot.ErrDamaged) {
		return err
	}
	return s.drop(ctx, id)
}

// drop removes an unpacked copy unless it is in use.
func (s *Store) drop(ctx context.Context, id ID) error {
	trash, err := s.moveAsideIfIdle(id)
	if trash != "" {
		s.erase(ctx, trash)
	}
	return err
}

func (s *Store) moveAsideIfIdle(id ID) (to string, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[id] != nil {
		return "", nil
	}
	return s.moveAside(id)
}

// sync marks an unpacked copy as one that outlasts a power cut, once it does.
func (s *Store) sync(id ID) error {
	if s.isSynced(id) || !s.isUnpacked(id) {
		return nil
	}
	// The mark goes through the open folder, which another copy may replace meanwhile.
	folder, err := os.OpenRoot(s.folder(id))
	if err != nil {
		return err
	}
	defer folder.Close()
	f, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	if err := unix.Syncfs(int(f.Fd())); err != nil {
		return err
	}
	return folder.WriteFile(syncedFile, []byte(s.syncedMark()), 0o600)
}
