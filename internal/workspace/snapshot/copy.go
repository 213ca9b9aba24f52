package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"parley/internal/lib/panics"
)

// ErrBaseChanged means that a base's folder on this disk is not as it was captured or restored.
var ErrBaseChanged = errors.New("this server's copy of the base has changed")

// copyChunk is how many entries one goroutine copies in a row.
const copyChunk = 512

// copyBase copies what shows of a base under the given changes. It returns the folders that the changes have too,
// which it leaves for them to finish.
func (t Tree) copyBase(ctx context.Context, on Base, owner Owner, changes map[string]*entry) (map[string]bool, error) {
	all, err := on.entries()
	if err != nil {
		return nil, err
	}
	relock, err := unlockBase(on, all)
	defer relock()
	if err != nil {
		return nil, err
	}
	r := &restoring{Tree: t, ctx: ctx, guard: spaceGuard{room: t.Room}, owner: owner}
	r.entries = showing(all, changes)
	r.byPath = state{entries: r.entries}.byPath()
	shared := map[string]bool{}
	for _, e := range r.entries {
		if changes[e.Path] != nil {
			shared[e.Path] = true
		}
	}
	if err := r.copyFrom(on, shared); err != nil {
		return nil, err
	}
	for i, e := range all {
		if copied := r.byPath[e.Path]; copied != nil {
			all[i].Stamp = copied.Stamp
		}
	}
	return shared, t.writeCopied(all)
}

// entries lists a base as a copy has it. Each of a file's names is a file of its own there, since on an overlay too
// a write through one name leaves the others as they were.
func (b Base) entries() ([]entry, error) {
	found, err := readStateFile(filepath.Join(b.Dir, stateFile))
	if err != nil {
		return nil, fmt.Errorf("%w: read its list of files: %w", ErrBaseChanged, err)
	}
	byPath := found.byPath()
	for i := range found.entries {
		e := &found.entries[i]
		if e.Mode.IsRegular() && e.Target != "" {
			e.Sum, e.Holes = byPath[e.Target].Sum, byPath[e.Target].Holes
			e.Target = ""
		}
		e.Pack, e.Stamp, e.HadWriter = "", stamp{}, false
	}
	return found.entries, nil
}

// showing lists the base's entries that the changes neither hide nor replace, and the folders that both have.
func showing(base []entry, changes map[string]*entry) []entry {
	var shown []entry
	open := map[string]bool{".": true}
	for _, e := range base {
		if !open[path.Dir(e.Path)] {
			continue
		}
		change := changes[e.Path]
		if change != nil && (!e.Mode.IsDir() || !change.Mode.IsDir() || change.Opaque) {
			continue
		}
		shown = append(shown, e)
		if e.Mode.IsDir() {
			open[e.Path] = true
		}
	}
	return shown
}

// unlocking is held while a base's locked entries are readable, so that one copy does not lock them under another.
var unlocking sync.Mutex

// unlockBase lets a server that is not root read what the base's setup has locked, until relock is called.
func unlockBase(on Base, all []entry) (relock func(), _ error) {
	var locked []entry
	for _, e := range all {
		if e.Mode&neededToRead(e) != neededToRead(e) && os.Geteuid() != 0 {
			locked = append(locked, e)
		}
	}
	if len(locked) == 0 {
		return func() {}, nil
	}
	unlocking.Lock()
	at := &cursor{dir: on.Dir}
	relock = func() {
		defer unlocking.Unlock()
		defer at.close()
		(&scanner{unlocked: locked}).relock(at)
	}
	for _, e := range locked {
		dir, name, err := at.to(e.Path)
		if err != nil {
			return relock, err
		}
		if err := chmod(dir, name, e.Mode|neededToRead(e)); err != nil {
			return relock, err
		}
	}
	return relock, nil
}

func neededToRead(e entry) fs.FileMode {
	switch {
	case e.Mode.IsDir():
		return 0o500
	case e.hasContent():
		return 0o400
	}
	return 0
}

// copyFrom makes the entries, with their content from a base.
func (r *restoring) copyFrom(on Base, unfinished map[string]bool) error {
	if err := r.each(slices.All(r.entries), isDir, r.mkdir); err != nil {
		return err
	}
	copying, ctx := errgroup.WithContext(r.ctx)
	copying.SetLimit(restoreWidth())
	for chunk := range slices.Chunk(r.entries, copyChunk) {
		copying.Go(func() (err error) {
			defer panics.Recover(&err)
			return r.copyFiles(ctx, on, chunk)
		})
	}
	if err := copying.Wait(); err != nil {
		return err
	}
	if err := r.each(slices.All(r.entries), notInPack, r.create); err != nil {
		return err
	}
	toFinish := func(e entry) bool { return e.Mode.IsDir() && !unfinished[e.Path] }
	return r.each(slices.Backward(r.entries), toFinish, r.finish)
}

func (r *restoring) copyFiles(ctx context.Context, on Base, entries []entry) error {
	from := &cursor{dir: on.Dir}
	defer from.close()
	to := &spot{cursor: cursor{dir: r.Dir}}
	defer to.close()
	buffer := make([]byte, 128<<10)
	for i, e := range entries {
		if !e.hasContent() {
			continue
		}
		if err := r.copyFile(ctx, from, to, &entries[i], buffer); err != nil {
			return fmt.Errorf("copy %q: %w", e.Path, err)
		}
	}
	return nil
}

func (r *restoring) copyFile(ctx context.Context, from *cursor, to *spot, e *entry, buffer []byte) error {
	f, err := from.open(e.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrBaseChanged
	}
	if err != nil {
		return err
	}
	defer f.Close()
	extents, err := extentsOf(f, e.Size)
	if err != nil {
		return err
	}
	var parts []io.Reader
	for _, x := range extents {
		parts = append(parts, io.NewSectionReader(f, x.offset, x.length))
	}
	sum := e.Sum
	err = r.unpackFile(to, e, interruptible{ctx, io.MultiReader(parts...)}, extents, buffer)
	if ignoreEOF(err) != nil {
		return err
	}
	if err != nil || e.Sum != sum {
		return ErrBaseChanged
	}
	return nil
}

// writeCopied waits for the disk, since no capture can tell a copy's changes without this file.
func (t Tree) writeCopied(base []entry) error {
	f, err := os.Create(filepath.Join(t.Dir, copiedFile))
	if err != nil {
		return err
	}
	defer f.Close()
	if err := (state{entries: base}).encode(f); err != nil {
		return err
	}
	return f.Sync()
}

func (t Tree) readCopied() (state, error) { return readStateFile(filepath.Join(t.Dir, copiedFile)) }
