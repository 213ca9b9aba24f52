package snapshot

import (
	"context"
	"io"
	"os"
	"time"
)

const (
	// patience is how long a blob store may make no progress.
	patience = time.Minute
	// slowest is the fewest bytes a second that an upload may take.
	slowest = 50 << 10
)

// WithTimeouts gives up in a blob store that stalls, which would otherwise block its conversation for good.
type WithTimeouts struct{ BlobStore }

// Put implements BlobStore.
func (s WithTimeouts) Put(ctx context.Context, group, name, file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(info.Size()/slowest)*time.Second)
	defer cancel()
	return s.BlobStore.Put(ctx, group, name, file)
}

// Get implements BlobStore.
func (s WithTimeouts) Get(ctx context.Context, group, name string) (io.ReadCloser, error) {
	return watch(ctx, func(ctx context.Context) (io.ReadCloser, error) { return s.BlobStore.Get(ctx, group, name) })
}

// GetFrom implements BlobStore.
func (s WithTimeouts) GetFrom(ctx context.Context, group, name string, offset int64) (io.ReadCloser, error) {
	return watch(ctx, func(ctx context.Context) (io.ReadCloser, error) {
		return s.BlobStore.GetFrom(ctx, group, name, offset)
	})
}

// Groups implements BlobStore.
func (s WithTimeouts) Groups(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.BlobStore.Groups(ctx)
}

func watch(ctx context.Context, get func(context.Context) (io.ReadCloser, error)) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	stall := time.AfterFunc(patience, cancel)
	content, err := get(ctx)
	if err != nil {
		stall.Stop()
		cancel()
		return nil, err
	}
	return &watched{ReadCloser: content, stall: stall, cancel: cancel}, nil
}

// watched is an object's content, whose download is cancelled if a read stalls.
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

// List implements BlobStore.
func (s WithTimeouts) List(ctx context.Context, group string) (Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.BlobStore.List(ctx, group)
}

// Delete implements BlobStore.
func (s WithTimeouts) Delete(ctx context.Context, group string, names ...string) error {
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(len(names))*time.Second)
	defer cancel()
	return s.BlobStore.Delete(ctx, group, names...)
}
