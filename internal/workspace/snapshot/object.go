package snapshot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// window bounds what the compressor and the decompressor hold in memory.
const window = 512 << 10

// objectName matches the names that spooler.write gives.
var objectName = regexp.MustCompile(`^[a-z2-7]{16}\.(index|tar\.zst)$`)

// Objects leaves out of a listing whatever is not a part of a snapshot. The store's owner may keep other files there.
func (l Listing) Objects() []string {
	var names []string
	for name := range l {
		if objectName.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

// spooler writes one capture's objects.
type spooler struct {
	tree  Tree
	zip   *zstd.Encoder
	made  []string
	guard spaceGuard
}

// write makes an object of what fill writes. fill is told the object's name.
func (s *spooler) write(suffix string, fill func(w io.Writer, name string) error) (Object, error) {
	name := strings.ToLower(rand.Text()[:16]) + suffix
	path := s.tree.spool(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Object{}, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return Object{}, err
	}
	defer f.Close()
	s.made = append(s.made, path)
	var written Progress
	if err := s.compressTo(io.MultiWriter(guardedWriter{f, &s.guard}, &written)); err != nil {
		return Object{}, err
	}
	if err := fill(s.zip, name); err != nil {
		return Object{}, err
	}
	if err := s.zip.Close(); err != nil {
		return Object{}, err
	}
	return Object{Name: name, Size: written.Size, CRC: written.CRC}, f.Close()
}

// compressTo points the capture's one compressor at a new object.
func (s *spooler) compressTo(w io.Writer) (err error) {
	if s.zip != nil {
		s.zip.Reset(w)
		return nil
	}
	s.zip, err = newCompressor(w)
	return err
}

func newCompressor(w io.Writer) (*zstd.Encoder, error) {
	return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true))
}

func (s *spooler) discard() {
	for _, path := range s.made {
		os.Remove(path)
	}
}

// Upload moves a captured snapshot to the blob store. It returns the names of all that the tree's group then holds,
// or ErrDamaged if a part is neither waiting nor there, which Reset mends for the next capture.
func (t Tree) Upload(ctx context.Context, ref Ref) (Listing, error) {
	for _, o := range ref.Objects() {
		if err := t.upload(ctx, o); err != nil && !errors.Is(err, errNotSpooled) {
			return nil, fmt.Errorf("store %s: %w", o.Name, err)
		}
	}
	held, err := t.Blobs.List(ctx, t.Group)
	if err != nil {
		return nil, err
	}
	for _, o := range ref.Objects() {
		if held[o.Name] != o.Size {
			return held, fmt.Errorf("%w: %s is missing, or has another size", ErrDamaged, o.Name)
		}
	}
	return held, nil
}

var errNotSpooled = errors.New("the object was uploaded before, or lost")

func (t Tree) upload(ctx context.Context, o Object) error {
	f, err := os.Open(t.spool(o.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return errNotSpooled
	}
	if err != nil {
		return err
	}
	defer f.Close()
	// The spool is not synced, so a power cut may have emptied the file.
	var found Progress
	if _, err := io.Copy(&found, interruptible{ctx, f}); err != nil {
		return err
	}
	if found.Check(o) != nil {
		return errNotSpooled
	}
	if err := t.Blobs.Put(ctx, t.Group, o.Name, f.Name()); err != nil {
		return err
	}
	return os.Remove(f.Name())
}

// read passes an object's content to use. Only once it has returned nil is that content known to be sound.
func (t Tree) read(ctx context.Context, o Object, use func(io.Reader) error) error {
	stored, err := t.Blobs.Get(ctx, t.Group, o.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return missing(o)
	}
	if err != nil {
		return err
	}
	defer stored.Close()
	source := &source{ctx: ctx, from: io.LimitReader(stored, o.Size+1)}
	plain, err := zstd.NewReader(source,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.IgnoreChecksum(true))
	if err != nil {
		return err
	}
	defer plain.Close()
	err = use(interruptible{ctx, plain})
	if errors.Is(err, ErrNoRoom) {
		return err
	}
	// The checksum says whose fault a failure is: the object's, or else the network's or this disk's.
	_, _ = io.Copy(io.Discard, source) // source remembers a failure
	if source.err != nil {
		return fmt.Errorf("read %s: %w", o.Name, source.err)
	}
	if damage := source.Check(o); damage != nil {
		return damage
	}
	return err
}

// source remembers a failure to read, so that it is not taken for damage.
type source struct {
	Progress
	ctx  context.Context
	from io.Reader
	err  error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.from.Read(p)
	_, _ = s.Write(p[:n]) // Progress never fails
	if err != io.EOF {
		s.err = err
	}
	return n, err
}
