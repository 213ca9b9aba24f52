package snapshot

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// keepOnlyChanges turns the scan of a copy into what an upper layer would hold.
func (c *capture) keepOnlyChanges(doubted func(entry) bool) error {
	base, err := c.tree.readCopied()
	if err != nil {
		return fmt.Errorf("read the list of the base's files: %w", err)
	}
	inBase := base.byPath()
	// A file with several names is stored, since the base has none such in a copy.
	linked := map[string]bool{}
	for _, e := range c.entries {
		if e.Mode.IsRegular() && e.Target != "" {
			linked[e.Target] = true
		}
	}
	wanted := map[string]bool{}
	for _, e := range c.entries {
		same, err := c.sameAsInBase(e, inBase[e.Path], doubted)
		if err != nil {
			return err
		}
		if !same || linked[e.Path] || !strings.Contains(e.Path, "/") {
			wantWithFolders(wanted, e.Path)
		}
	}
	deletions := c.deletedFrom(base)
	for _, e := range deletions {
		wantWithFolders(wanted, path.Dir(e.Path))
	}
	c.entries = slices.DeleteFunc(c.entries, func(e entry) bool { return !wanted[e.Path] })
	c.entries = append(c.entries, deletions...)
	return nil
}

// wantWithFolders adds a path to a set, with the folders on the way to it.
func wantWithFolders(wanted map[string]bool, p string) {
	for ; p != "." && !wanted[p]; p = path.Dir(p) {
		wanted[p] = true
	}
}

// sameAsInBase compares an entry with the base's, which may be nil. It reads a file only if its stamp leaves a doubt.
func (c *capture) sameAsInBase(e entry, was *entry, doubted func(entry) bool) (bool, error) {
	if was == nil {
		return false, nil
	}
	e.Holes = was.Holes
	if !e.storedAlike(*was) {
		return false, nil
	}
	if !e.hasContent() || e.looksLike(*was) && !doubted(*was) {
		return true, nil
	}
	err := c.hash(&e)
	if gone(err) {
		return false, nil // packing notices it too
	}
	e.Holes = was.Holes
	return e.storedAlike(*was) && e.Sum == was.Sum, err
}

// deletedFrom lists a deletion for each of the base's entries that is missing from a folder that is still there.
func (c *capture) deletedFrom(base state) []entry {
	present := state{entries: c.entries}.byPath()
	var deletions []entry
	for _, e := range base.entries {
		folder := present[path.Dir(e.Path)]
		if present[e.Path] == nil && folder != nil && folder.Mode.IsDir() && !slices.Contains(Caches, e.Path) {
			deletions = append(deletions, deletion(e.Path))
		}
	}
	return deletions
}
