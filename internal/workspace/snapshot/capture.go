package snapshot

import (
	"context"
	"encoding/gob"
	"io"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// packSize is where a new pack begins. Packs are restored side by side.
	packSize = 16 << 20
	// Once there are more than maxSmall packs that hold less than smallPack, they are merged.
	smallPack, maxSmall = 64 << 10, 8
	// headerSize is a file's share of a tar besides its content.
	headerSize = 512
)

// Capture takes a snapshot, as far as this disk. The tree may then change; Upload finishes the work.
// If nothing has changed it returns the last snapshot. It reads the files whose times have changed, and those that
// had a writer at the last capture.
func (t Tree) Capture(ctx context.Context) (Ref, error) {
	return t.withCapture(ctx, func(c *capture) (Ref, error) {
		return c.snapshot(func(e entry) bool { return e.HadWriter })
	})
}

// CaptureThoroughly is a Capture that trusts no file's times, and reads every file to see whether it has changed.
func (t Tree) CaptureThoroughly(ctx context.Context) (Ref, error) {
	return t.withCapture(ctx, func(c *capture) (Ref, error) {
		return c.snapshot(func(entry) bool { return true })
	})
}

// capture is one reading of a tree.
type capture struct {
	scanner
	tree  Tree
	base  Base
	spool spooler
	at    cursor
	// next is the first entry that packing has not looked at.
	next     int
	vanished map[string]bool
	buffer   []byte
}

// withCapture scans the tree and calls use. It leaves no object behind if use fails.
func (t Tree) withCapture(ctx context.Context, use func(*capture) (Ref, error)) (Ref, error) {
	pace := &pacer{ctx: ctx, slots: t.Slots}
	defer pace.release()
	if err := pace.begin(); err != nil {
		return Ref{}, err
	}
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now); err != nil {
		return Ref{}, err
	}
	base, err := BaseOf(t.Dir)
	if err != nil {
		return Ref{}, err
	}
	c := &capture{
		scanner:  scanner{pace: pace, since: now.Nano(), layer: t.Layer || base.Overlay},
		tree:     t,
		base:     base,
		spool:    spooler{tree: t, guard: spaceGuard{room: t.Room}},
		at:       cursor{dir: t.Dir},
		vanished: map[string]bool{},
		buffer:   make([]byte, 64<<10),
	}
	if base.ID != "" || t.withoutCaches {
		c.skipped = Caches
	}
	defer c.at.close()
	defer c.relock(&c.at)
	if err := c.scan(t); err != nil {
		return Ref{}, err
	}
	ref, err := use(c)
	if err != nil {
		c.spool.discard()
		return Ref{}, err
	}
	return ref, nil
}

// snapshot stores what has changed. A file that looks unchanged is read all the same if it is doubted.
func (c *capture) snapshot(doubted func(entry) bool) (Ref, error) {
	if c.base.ID != "" && !c.base.Overlay {
		if err := c.keepOnlyChanges(doubted); err != nil {
			return Ref{}, err
		}
	}
	last := c.tree.readState()
	if err := c.findUnchanged(last, doubted); err != nil {
		return Ref{}, err
	}
	packs := keepPacks(c.entries, last.ref.Packs)
	if last.ref.Index.Name != "" && slices.EqualFunc(c.entries, last.entries, entry.storedAlike) {
		if slices.Equal(c.entries, last.entries) {
			return last.ref, nil
		}
		return last.ref, c.tree.writeState(state{last.ref, c.entries})
	}
	added, err := c.packRest()
	if err != nil {
		return Ref{}, err
	}
	c.dropVanished()
	ref, err := c.writeIndex(append(packs, added...))
	if err != nil {
		return Ref{}, err
	}
	return ref, c.tree.writeState(state{ref, c.entries})
}

// dropVanished takes out the files that went before they were packed. The base's file must not show in their place.
func (c *capture) dropVanished() {
	vanished := func(e entry) bool { return c.vanished[e.Path] || e.Mode.IsRegular() && c.vanished[e.Target] }
	if c.base.ID == "" {
		c.entries = slices.DeleteFunc(c.entries, vanished)
		return
	}
	for i, e := range c.entries {
		if vanished(e) {
			c.entries[i] = deletion(e.Path)
		}
	}
}

func (c *capture) writeIndex(packs []Object) (Ref, error) {
	index, err := c.spool.write(".index", func(w io.Writer, _ string) error {
		return writeEntries(gob.NewEncoder(w), c.entries, false)
	})
	return Ref{Index: index, Packs: packs, Base: c.base.ID}, err
}

// findUnchanged gives each unchanged file its earlier pack.
func (c *capture) findUnchanged(last state, doubted func(entry) bool) error {
	earlier := last.byPath()
	for i, e := range c.entries {
		was := earlier[e.Path]
		if was == nil || !e.hasContent() || !e.looksLike(*was) {
			continue
		}
		if !doubted(*was) {
			c.entries[i] = *was
			continue
		}
		err := c.hash(&e)
		if gone(err) {
			continue // packing notices it too
		}
		if err != nil {
			return err
		}
		if e.looksLike(*was) && e.Sum == was.Sum {
			c.entries[i] = *was
			c.entries[i].HadWriter = e.HadWriter
		}
	}
	return nil
}

// keepPacks lists the earlier packs that are worth keeping, and takes the files out of the others.
func keepPacks(entries []entry, earlier []Object) []Object {
	used := map[string]int64{}
	for _, e := range entries {
		if e.Pack != "" {
			used[e.Pack] += e.dataSize() + headerSize
		}
	}
	packs := slices.DeleteFunc(slices.Clone(earlier), func(p Object) bool {
		return used[p.Name] == 0 || used[p.Name] < p.Holds/2
	})
	large := slices.DeleteFunc(slices.Clone(packs), func(p Object) bool { return p.Holds < smallPack })
	if len(packs)-len(large) > maxSmall {
		packs = large
	}
	kept := map[string]bool{}
	for _, p := range packs {
		kept[p.Name] = true
	}
	for i, e := range entries {
		if !kept[e.Pack] {
			entries[i].Pack = ""
		}
	}
	return packs
}
