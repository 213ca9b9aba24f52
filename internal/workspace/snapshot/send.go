package snapshot

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// Send writes the tree as a stream, for a Mirror to receive. An upper layer is sent with its deletions.
func (t Tree) Send(ctx context.Context, to io.Writer) error {
	_, err := t.withCapture(ctx, func(c *capture) (Ref, error) {
		return Ref{}, c.send(to, func(string) bool { return true })
	})
	return err
}

// send writes the entries that are wanted. Afterwards they describe what was sent.
func (c *capture) send(to io.Writer, wanted func(path string) bool) error {
	w, err := newStreamWriter(to)
	if err != nil {
		return err
	}
	for i := range c.entries {
		e := &c.entries[i]
		if !wanted(e.Path) {
			continue
		}
		if err := c.sendEntry(w, e); err != nil {
			return fmt.Errorf("send %q: %w", e.Path, err)
		}
	}
	return w.end()
}

func (c *capture) sendEntry(w streamWriter, e *entry) error {
	if e.Mode.IsRegular() && c.vanished[e.Target] {
		*e = deletion(e.Path)
	}
	if !e.hasContent() {
		return w.begin(*e, nil)
	}
	f, extents, err := c.open(e)
	if gone(err) {
		c.vanished[e.Path] = true
		*e = deletion(e.Path)
		return w.begin(*e, nil)
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if !e.hasContent() {
		extents = nil
	}
	if err := w.begin(*e, extents); err != nil {
		return err
	}
	return c.copyData(w, e, f, extents)
}

// Mirror is a tree that has been received from another machine, and that sends its changes back. One goroutine at a
// time uses it.
type Mirror struct {
	tree Tree
	// known is what the other machine has. sent is what it will have once the last changes are confirmed.
	known, sent map[string]entry
	// written has the paths that have ever been sent.
	written map[string]bool
}

// NewMirror returns a mirror whose tree is empty. A tree that is on a base does not send its Caches.
func NewMirror(t Tree, onBase bool) *Mirror {
	t.withoutCaches = onBase
	return &Mirror{tree: t, known: map[string]entry{}, written: map[string]bool{}}
}

// Receive lays a stream over the tree, in which nothing runs. It may have more folders, which are not sent back.
func (m *Mirror) Receive(ctx context.Context, from io.Reader, more ...string) error {
	t := m.tree
	t.Folders = slices.Concat(t.Folders, more)
	a := t.newApplier(ctx, 0)
	if err := a.apply(from, maxBytes); err != nil {
		return err
	}
	if len(a.cleared) > 0 {
		maps.DeleteFunc(m.known, func(name string, _ entry) bool { return isWithin(name, a.cleared) })
	}
	for _, e := range a.applied {
		if !e.isDeletion() {
			e.Opaque = false
			m.known[e.Path] = *e
		}
	}
	return nil
}

func isWithin(name string, paths map[string]bool) bool {
	for ; name != "."; name = path.Dir(name) {
		if paths[name] {
			return true
		}
	}
	return false
}

// SendChanges writes what the other machine lacks, for its Follow. If it is thorough, it trusts the times of no file
// that has been written to.
func (m *Mirror) SendChanges(ctx context.Context, to io.Writer, thorough bool) error {
	m.sent = nil
	_, err := m.tree.withCapture(ctx, func(c *capture) (Ref, error) {
		deletions := c.deletedFrom(state{entries: slices.Collect(maps.Values(m.known))})
		c.entries = append(c.entries, deletions...)
		wanted, err := m.findChanges(c, thorough)
		if err != nil {
			return Ref{}, err
		}
		m.doubt(c.entries, wanted)
		if err := c.send(to, func(name string) bool { return wanted[name] }); err != nil {
			return Ref{}, err
		}
		m.sent = make(map[string]entry, len(c.entries))
		for _, e := range c.entries {
			if !e.isDeletion() {
				m.sent[e.Path] = e
			}
		}
		return Ref{}, nil
	})
	return err
}

// Confirm says that the other machine has followed the last changes. Until then, they are sent again.
func (m *Mirror) Confirm() {
	if m.sent != nil {
		m.known, m.sent = m.sent, nil
	}
}

// findChanges lists the entries that differ from what is known, with their folders.
func (m *Mirror) findChanges(c *capture, thorough bool) (map[string]bool, error) {
	wanted := map[string]bool{}
	for i := range c.entries {
		e := &c.entries[i]
		same, err := m.isUnchanged(c, e, thorough)
		if err != nil {
			return nil, err
		}
		if same {
			continue
		}
		wantWithFolders(wanted, e.Path)
		if e.Mode.IsRegular() && e.Target != "" {
			wantWithFolders(wanted, e.Target)
		}
	}
	// A file is made anew at the other end, and so needs all its names again.
	for _, e := range c.entries {
		if e.Mode.IsRegular() && wanted[e.Target] {
			wantWithFolders(wanted, e.Path)
		}
	}
	return wanted, nil
}

// isUnchanged gives a file that has not changed its Sum.
func (m *Mirror) isUnchanged(c *capture, e *entry, thorough bool) (bool, error) {
	was, known := m.known[e.Path]
	switch {
	case !known || e.isDeletion():
		return false, nil
	case !e.hasContent():
		return e.storedAlike(was), nil
	case !e.looksLike(was):
		return false, nil
	case !was.HadWriter && (!thorough || !m.written[e.Path]):
		*e = was
		return true, nil
	}
	err := c.hash(e)
	if gone(err) {
		return false, nil // sending notices it too
	}
	return e.looksLike(was) && e.Sum == was.Sum, err
}

// doubt forgets what the other machine has at the paths that are about to change, since it may follow only a part.
func (m *Mirror) doubt(present []entry, wanted map[string]bool) {
	stillThere := state{entries: present}.byPath()
	for name := range m.known {
		if stillThere[name] == nil && !slices.Contains(Caches, name) {
			m.known[name] = entry{Path: name, Mode: fs.ModeIrregular}
		}
	}
	for name := range wanted {
		m.known[name] = entry{Path: name, Mode: fs.ModeIrregular}
		m.written[name] = true
	}
}
