package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"parley/internal/workspace/disk"
	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// fetchWithin bounds the fetching of a Pod's changes.
const fetchWithin = 20 * time.Minute

// slowFetch is the time after which a fetch makes way.
const slowFetch = 30 * time.Second

// maxFetches is how many Pods a server fetches from at once. A few slow Pods must not hold up the rest.
const maxFetches = 16

func lasting(dir string) snapshot.Tree { return snapshot.Tree{Dir: dir, Folders: sandbox.Lasting} }

// fill sends a Pod the base, the changes to that, and the folders that do not last.
func (b *podBox) fill(ctx context.Context) error {
	if err := b.giveBase(ctx); err != nil {
		return fmt.Errorf("give the Pod its base: %w", err)
	}
	own := lasting(b.spec.Dir)
	own.Layer = b.spec.Base != ""
	send := func(to io.Writer) error { return own.Send(ctx, to) }
	if err := b.send(ctx, link.Request{Op: link.Receive}, send); err != nil {
		return fmt.Errorf("send the working tree: %w", err)
	}
	host := b.spec.HostFolders()
	others := map[string]string{
		link.Folders.Turn: host.Turn, link.Folders.Skills: host.Skills,
		sandbox.History: filepath.Join(b.spec.Dir, sandbox.History),
	}
	for inside, folder := range others {
		if err := b.sendFolder(ctx, folder, filepath.Base(inside)); err != nil {
			return fmt.Errorf("send the %s folder: %w", filepath.Base(inside), err)
		}
	}
	return nil
}

// sendFolder sends nothing for a folder that is missing or empty.
func (b *podBox) sendFolder(ctx context.Context, folder, as string) error {
	if entries, _ := os.ReadDir(folder); len(entries) == 0 {
		return nil
	}
	tree := snapshot.Tree{Dir: filepath.Dir(folder), Folders: []string{filepath.Base(folder)}}
	r := link.Request{Op: link.Receive, Folder: filepath.Base(folder), As: as}
	return b.send(ctx, r, func(to io.Writer) error { return tree.Send(ctx, to) })
}

// packedFile is beside a base's folders, and goes with them. It holds the base as a stream, so that a Pod's start costs
// the server no reading of the files and no compression.
const packedFile = "packed"

var baseFolders = append([]string{sandbox.History}, sandbox.Lasting...)

func (b *podBox) giveBase(ctx context.Context) error {
	if b.spec.Base == "" {
		return nil
	}
	if b.baseInImage {
		_, err := b.call(ctx, link.Request{Op: link.Adopt})
		return err
	}
	packed, err := b.sandbox.openPacked(ctx, b.spec.Base)
	if err != nil {
		return err
	}
	defer packed.Close()
	return b.send(ctx, link.Request{Op: link.Receive, Folder: sandbox.History}, copyOf(packed))
}

func (s *Sandbox) openPacked(ctx context.Context, base string) (*os.File, error) {
	if err := s.pack(ctx, base); err != nil {
		return nil, err
	}
	return os.Open(filepath.Join(base, packedFile))
}

// pack makes a base's packedFile unless it has one. The work goes on after ctx, since others may be waiting for it.
func (s *Sandbox) pack(ctx context.Context, base string) error {
	done := s.packing.DoChan(base, func() (any, error) {
		if _, err := os.Stat(filepath.Join(base, packedFile)); !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		return nil, writePacked(context.WithoutCancel(ctx), base)
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func writePacked(ctx context.Context, base string) error {
	tree := snapshot.Tree{Dir: base, Folders: baseFolders}
	if disk.Room(base) < tree.Captured().Size() {
		return snapshot.ErrNoRoom
	}
	part, err := os.Create(filepath.Join(base, packedFile+".new"))
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	defer part.Close()
	if err := tree.Send(ctx, part); err != nil {
		return err
	}
	if err := part.Sync(); err != nil {
		return err
	}
	return os.Rename(part.Name(), filepath.Join(base, packedFile))
}

func (b *podBox) Fetch(ctx context.Context) error {
	select {
	case b.fetching <- struct{}{}:
		defer func() { <-b.fetching }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if b.closed {
		return b.lost
	}
	return b.fetch(ctx, false)
}

// fetchLast is the files' last chance, so it waits a while for room on the server's disk.
func (b *podBox) fetchLast() error {
	waiting, cancel := context.WithTimeout(context.Background(), b.cluster.grace)
	defer cancel()
	for {
		err := b.fetch(context.Background(), true)
		if !errors.Is(err, snapshot.ErrNoRoom) || !pause(waiting) {
			return err
		}
	}
}

func (b *podBox) fetch(ctx context.Context, thorough bool) error {
	select {
	case b.sandbox.fetches <- struct{}{}:
		release := sync.OnceFunc(func() { <-b.sandbox.fetches })
		defer release()
		defer time.AfterFunc(b.sandbox.makeWayAfter, release).Stop()
	case <-b.session.CloseChan():
		return fmt.Errorf("fetch the Pod's files: %w", net.ErrClosed)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchWithin)
	defer cancel()
	own := lasting(b.spec.Dir)
	own.Room = func() int64 { return disk.Room(b.spec.Dir) }
	limit := int64(math.MaxInt64)
	if b.spec.Limits.Disk > 0 {
		limit = b.spec.Limits.Disk + b.holds
	}
	err := b.exchange(ctx, link.Request{Op: link.Changes, Thorough: thorough}, func(from channel) error {
		return own.Follow(ctx, link.ReadBody(from), b.spec.Base, b.sandbox.Owner(), limit)
	})
	if err != nil {
		return fmt.Errorf("fetch the Pod's files: %w", err)
	}
	_, _ = b.call(ctx, link.Request{Op: link.Confirm}) // without it, the same changes only come again
	return nil
}
