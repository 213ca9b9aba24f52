// Package project reads, for the adapters, what a team keeps for agents in its repositories. The files are hostile.
package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// Tree is one look at a working tree. Like a bufio.Scanner, it keeps its first failure for the end.
type Tree struct {
	box sandbox.Box
	// Dirs are the tree's top and the repositories' folders that are there. An untrusted tree has none.
	Dirs []string
	// Problems name the files that are left out, each with its cause.
	Problems []string
	// Err is set once the box could not be reached.
	Err error
}

// Look begins a look at a box's working tree.
func Look(ctx context.Context, box sandbox.Box, p runtime.Project) *Tree {
	t := &Tree{box: box}
	if p.Untrusted {
		return t
	}
	t.Dirs = []string{"."}
	for _, dir := range p.Dirs {
		if !slices.Contains(t.Dirs, dir) && len(t.List(ctx, dir)) > 0 {
			t.Dirs = append(t.Dirs, dir)
		}
	}
	return t
}

// Inside gives a name in the tree as the box's processes see it.
func (t *Tree) Inside(name string) string { return path.Join(t.box.Inside().Work, name) }

// Read gives the start of a file, without a byte order mark. It is nil if there is no such file.
func (t *Tree) Read(ctx context.Context, name string, limit int64) []byte {
	content, err := t.box.ReadFile(ctx, sandbox.Work, name, limit)
	t.keep(err)
	return bytes.TrimPrefix(content, []byte("\uFEFF"))
}

// Has reports whether a file is there.
func (t *Tree) Has(ctx context.Context, name string) bool {
	_, err := t.box.ReadFile(ctx, sandbox.Work, name, 0)
	t.keep(err)
	return err == nil
}

// List gives the names in a folder, in order.
func (t *Tree) List(ctx context.Context, dir string) []string {
	names, err := t.box.ListFolder(ctx, sandbox.Work, dir)
	t.keep(err)
	return names
}

func (t *Tree) keep(err error) {
	if t.Err == nil && !errors.Is(err, sandbox.ErrNoFile) {
		t.Err = err
	}
}

// maxSettings is the largest file of hooks, or of a subagent, that is read.
const maxSettings = 256 << 10

// Parse gives a file to parse, unless the file is missing or blank. It reports whether that worked.
func (t *Tree) Parse(ctx context.Context, name string, parse func([]byte) error) bool {
	// A byte order mark does not count.
	content := t.Read(ctx, name, maxSettings+4)
	if len(bytes.TrimSpace(content)) == 0 {
		return false
	}
	err := fmt.Errorf("it is larger than %d KiB", maxSettings>>10)
	if len(content) <= maxSettings {
		err = parse(content)
	}
	if err != nil {
		t.Problems = append(t.Problems, name+": "+err.Error())
	}
	return err == nil
}

// maxNotes is as much of one repository's notes as Codex itself would read.
const maxNotes = 32 << 10

// Notes joins the repositories' notes. Of each repository it takes the first of the named files that is not blank.
func (t *Tree) Notes(ctx context.Context, names ...string) string {
	var all []string
	for _, dir := range t.Dirs {
		for _, name := range names {
			notes := strings.ToValidUTF8(string(t.Read(ctx, path.Join(dir, name), maxNotes)), "\uFFFD")
			if strings.TrimSpace(notes) != "" {
				all = append(all, "For work in "+t.Inside(dir)+":\n\n"+notes)
				break
			}
		}
	}
	return strings.Join(all, "\n\n")
}

// Sweep removes all but the named entries from a program's own folder. An agent can write there, and the program would
// take what it finds for its owner's settings.
func Sweep(ctx context.Context, box sandbox.Box, place sandbox.Place, dir string, keep ...string) error {
	if dir != "." {
		// This takes away a link in the folder's place.
		if err := box.MakeFolder(ctx, place, dir); err != nil {
			return err
		}
	}
	names, err := box.ListFolder(ctx, place, dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if slices.Contains(keep, name) {
			continue
		}
		if err := box.Remove(ctx, place, path.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
