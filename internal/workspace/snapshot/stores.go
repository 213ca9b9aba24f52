package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// Stored snapshots and bases are read again after CheckEvery, or after CheckAgain if they were damaged or out of reach.
// One run reads for at most ScrubFor, which is within a job's time.
const (
	CheckEvery = 7 * 24 * time.Hour
	CheckAgain = time.Hour
	ScrubFor   = 15 * time.Second
)

// Stores lists where snapshots are read from. The first takes the new ones.
type Stores []BlobStore

// BlobStores gives a data folder's stores. The folder's own is still read once another is configured.
func BlobStores(dataDir string, configured BlobStore) Stores {
	own := Folder(filepath.Join(dataDir, "snapshots"))
	if configured == nil {
		return Stores{own}
	}
	return Stores{WithTimeouts{BlobStore: configured}, own}
}

// FirstWhole calls use with one store after another, for as long as it fails with ErrDamaged. If it always does, the
// result is its first failure.
func (s Stores) FirstWhole(use func(blobs BlobStore, takesNew bool) error) error {
	var firstDamage error
	for i, blobs := range s {
		err := use(blobs, i == 0)
		if !errors.Is(err, ErrDamaged) {
			return err
		}
		if firstDamage == nil {
			firstDamage = err
		}
	}
	return firstDamage
}

// Verify reads all of a snapshot. It returns ErrDamaged unless one store has it whole, as a restore needs.
func (s Stores) Verify(ctx context.Context, group string, ref Ref) error {
	return s.FirstWhole(func(blobs BlobStore, _ bool) error {
		damaged, err := Tree{Blobs: blobs, Group: group}.Damaged(ctx, ref)
		if err != nil || len(damaged) == 0 {
			return err
		}
		return fmt.Errorf("%w: %s/%s is missing or changed", ErrDamaged, group, damaged[0].Name)
	})
}

// Erase removes all of a group's objects, from each store that it can.
func (s Stores) Erase(ctx context.Context, group string) error {
	var errs []error
	for _, blobs := range s {
		listed, err := blobs.List(ctx, group)
		if err == nil {
			err = blobs.Delete(ctx, group, listed.Objects()...)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
