package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// keptUnused is how long a mirror stays after its last use.
	keptUnused = 30 * 24 * time.Hour
	// With less room than tightRoom, it stays for keptWhenTight.
	tightRoom     = 2 << 30
	keptWhenTight = time.Hour
	// checkRoomEvery is how often a mirror's first download looks at the disk.
	checkRoomEvery = 250 * time.Millisecond
)

var (
	// mirrorName matches the folder of a mirror or of a tip mirror.
	mirrorName = regexp.MustCompile(`^[0-9a-f]{20}\.git(\.tip-[0-9a-f]{20})?$`)

	// ErrNoRoom means that a repository has no mirror, since one would take the disk's reserve.
	ErrNoRoom = errors.New("the server's disk has too little room for a mirror of the repository")
)

// markUsed keeps the last use as the folder's time, which outlasts a restart.
func (m *Mirrors) markUsed(used mirror) {
	m.inUse.Lock()
	defer m.inUse.Unlock()
	now := time.Now()
	_ = os.Chtimes(used.dir, now, now) // the mirror may not exist yet
}

// Sweep removes the mirrors that have not been used for long, the least recently used first, and the drafts that a
// crash has left. Whoever next needs such a repository downloads it again.
func (m *Mirrors) Sweep(ctx context.Context) error {
	entries, err := os.ReadDir(m.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var dirs []string
	usedAt := map[string]time.Time{}
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), draftSuffix)
		if mirrorName.MatchString(name) {
			dir := filepath.Join(m.Dir, name)
			dirs = append(dirs, dir)
			usedAt[dir] = lastUse(dir)
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return usedAt[a].Compare(usedAt[b]) })
	var errs []error
	for _, dir := range dirs {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		errs = append(errs, m.sweep(dir))
	}
	return errors.Join(errs...)
}

// lastUse is zero for a mirror that does not exist.
func lastUse(dir string) time.Time {
	info, err := os.Stat(dir)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// sweep leaves a mirror alone while it is being fetched into.
func (m *Mirrors) sweep(dir string) error {
	unlock, taken := m.locks.tryLock(dir)
	if !taken {
		return nil
	}
	defer unlock()
	if err := os.RemoveAll(dir + draftSuffix); err != nil {
		return err
	}
	if err := m.retireIfUnused(dir); err != nil {
		return err
	}
	return os.RemoveAll(dir + draftSuffix)
}

// retireIfUnused makes a mirror a draft in one step, so that no crash leaves a part of one under its name.
func (m *Mirrors) retireIfUnused(dir string) error {
	kept := keptUnused
	if m.Room != nil && m.Room() < tightRoom {
		kept = keptWhenTight
	}
	m.inUse.Lock()
	defer m.inUse.Unlock()
	usedAt := lastUse(dir)
	if usedAt.IsZero() || time.Since(usedAt) < kept || m.holdsPush(dir) {
		return nil
	}
	return os.Rename(dir, dir+draftSuffix)
}

// holdsPush reports whether a push is under way, which can wait long for its approval.
func (m *Mirrors) holdsPush(dir string) bool {
	if _, cleaned := m.cleaned.Load(dir); !cleaned {
		// What it holds is from an earlier process.
		return false
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be read holds no push
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), incoming) })
}

// whileThereIsRoom ends a download once the disk is down to its reserve.
func (m *Mirrors) whileThereIsRoom(ctx context.Context, download func(context.Context) error) error {
	if m.Room == nil {
		return download(ctx)
	}
	if m.Room() < 0 {
		return ErrNoRoom
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for m.Room() >= 0 {
			select {
			case <-time.After(checkRoomEvery):
			case <-ctx.Done():
				return
			}
		}
		cancel(ErrNoRoom)
	}()
	err := download(ctx)
	if err != nil && errors.Is(context.Cause(ctx), ErrNoRoom) {
		return ErrNoRoom
	}
	return err
}
