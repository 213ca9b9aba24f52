package archive

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"parley/internal/store"
)

const (
	partPrefix    = ".backup-"
	scratchPrefix = "archive-"
)

// os.CreateTemp and os.MkdirTemp add only digits to a prefix.
var (
	partName    = regexp.MustCompile(`^\.backup-[0-9]+$`)
	scratchName = regexp.MustCompile(`^archive-[0-9]+$`)
	// scratchContent matches what a backup or a restore puts in its scratch folder.
	scratchContent = regexp.MustCompile(`^(snapshots|files|([0-9]|parley\.db)(-wal|-shm|-journal)?)$`)
)

// markInUse keeps Sweep from a file or folder until it is closed, or its process ends.
func markInUse(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_SH) }

// scratch is a folder in the data folder that is in use.
type scratch struct{ *os.File }

func newScratch(dataDir string) (scratch, error) {
	dir, err := os.MkdirTemp(dataDir, scratchPrefix)
	if err != nil {
		return scratch{}, err
	}
	f, err := os.Open(dir)
	if err != nil {
		return scratch{}, err
	}
	if err := markInUse(f); err != nil {
		f.Close()
		return scratch{}, err
	}
	return scratch{f}, nil
}

func (s scratch) remove() {
	os.RemoveAll(s.Name())
	s.Close()
}

// dropPart removes an unfinished backup, and the record of it. After a failure, Sweep does.
func (p Place) dropPart(ctx context.Context, path string) {
	if err := os.Remove(path); err == nil || errors.Is(err, fs.ErrNotExist) {
		_ = p.forgetCopy(ctx, "", store.Text(path))
	}
}

func (p Place) forgetCopy(ctx context.Context, node, path string) error {
	return p.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DeleteCopy(ctx, node, path) })
}

var errInUse = errors.New("it is in use")

func removeUnused(path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return errInUse
	}
	return os.RemoveAll(path)
}

// partsIn lists the unfinished backups in a folder.
func partsIn(dir string) []string {
	var paths []string
	entries, _ := os.ReadDir(dir) // the folder may be on another machine
	for _, e := range entries {
		if e.Type().IsRegular() && partName.MatchString(e.Name()) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// isScratch tells a scratch folder from a folder of the owner's, such as archive-2027.
func isScratch(path string) bool {
	if !scratchName.MatchString(filepath.Base(path)) {
		return false
	}
	entries, err := os.ReadDir(path)
	foreign := func(e fs.DirEntry) bool { return !scratchContent.MatchString(e.Name()) }
	return err == nil && !slices.ContainsFunc(entries, foreign)
}

// leftovers are what a backup, a restore or a migration has in the data folder while it runs.
func (p Place) leftovers(copies []store.Copy) []string {
	paths := partsIn(p.Dir)
	entries, _ := os.ReadDir(p.Dir) // a folder that is not there has none
	for _, e := range entries {
		if path := filepath.Join(p.Dir, e.Name()); e.IsDir() && isScratch(path) {
			paths = append(paths, path)
		}
	}
	migrating := filepath.Join(p.Dir, "backups", "part")
	if info, err := os.Lstat(migrating); err == nil && info.IsDir() {
		paths = append(paths, migrating)
	}
	return withoutBackups(paths, copies)
}

// withoutBackups drops the paths that are a recorded backup, or the folder of one.
func withoutBackups(paths []string, copies []store.Copy) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		return slices.ContainsFunc(copies, func(c store.Copy) bool {
			return c.Kind == backupCopy && c.Path != "" && (sameFile(path, c.Path) || sameFile(path, filepath.Dir(c.Path)))
		})
	})
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// Sweep removes what a backup, a restore or a migration left when it was killed.
func (p Place) Sweep(ctx context.Context) error {
	copies, err := p.Store.ListCopies(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, c := range copies {
		// The row may have come from a backup, so it cannot name just any file.
		if c.Kind != partCopy || !partName.MatchString(filepath.Base(c.Path)) {
			continue
		}
		// The record of a file that is not there stays, since the file may be on another machine.
		if removeUnused(c.Path) == nil {
			errs = append(errs, p.forgetCopy(ctx, c.Node, c.Path))
		}
	}
	for _, path := range p.leftovers(copies) {
		if err := removeUnused(path); !errors.Is(err, errInUse) && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
