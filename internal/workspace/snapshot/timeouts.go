package snapshot

import (
	"context"
	"io"
	"os"
	"time"
)

const (
	// patience is how long a shelf may make no progress.
	patience = time.Minute
	// slowest is the fewest bytes a second that an upload may take.
	slowest = 50 << 10
)

// WithTimeouts gives up on a shelf that stalls, which would otherwise hold its conversation for good.
type WithTimeouts struct{ BlobStore }

// Put implements Shelf.
func (s WithTimeouts) Put(ctx context.Context, group, name, file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(info.Size()/slowest)*time.Second)
	defer cancel()
	return s.BlobStore.Put(ctx, group, name, file)
}

// Get implements Shelf.
func (s WithTimeouts) Get(ctx context.Context, group, name string) (io.ReadCloser, error) {
	return watch(ctx, func(ctx context.Context) (io.ReadCloser, error) { return s.BlobStore.Get(ctx, group, name) })
}

// GetFrom implements Shelf.
func (s WithTimeouts) GetFrom(ctx context.Context, group, name string, offset int64) (io.ReadCloser, error) {
	return watch(ctx, func(ctx context.Context) (io.ReadCloser, error) {
		return s.BlobStore.GetFrom(ctx, group, name, offset)
	})
}

// Groups implements Shelf.
func (s WithTimeouts) Groups(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.BlobStore.Groups(ctx)
}

func watch(ctx context.Context, get func(context.Context) (io.ReadCloser, error)) (_ io.ReadCloser, err error) {
	ctx, cancel := context.WithCancel(ctx)
	r := &watched{stall: time.AfterFunc(patience, cancel), cancel: cancel}
	if r.ReadCloser, err = get(ctx); err != nil {
		r.stall.Stop()
		cancel()
		return nil, err
	}
	return r, nil
}

type watched struct {
	io.ReadCloser
	stall  *time.Timer
	cancel func()
}

func (r *watched) Read(p []byte) (int, error) {
	r.stall.Reset(patience)
	defer r.stall.Stop()
	return r.ReadCloser.Read(p)
}

func (r *watched) Close() error {
	defer r.cancel()
	r.stall.Stop()
	return r.ReadCloser.Close()
}

// List implements Shelf.
func (s WithTimeouts) List(ctx context.Context, group string) (Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.BlobStore.List(ctx, group)
}

// Delete implements Shelf.
func (s WithTimeouts) Delete(ctx context.Context, group string, names ...string) error {
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(len(names))*time.Second)
	defer cancel()
	return s.BlobStore.Delete(ctx, group, names...)
}
