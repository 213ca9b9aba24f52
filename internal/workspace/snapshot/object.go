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

// write makes an object of what fill writes. fill is told its name.
func (s *spooler) write(suffix string, fill func(w io.Writer, name string) error) (o Object, err error) {
	if s.zip == nil {
		s.zip, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true))
	}
	o.Name = strings.ToLower(rand.Text()[:16]) + suffix
	path := s.tree.spool(o.Name)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return o, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return o, err
	}
	s.made = append(s.made, path)
	var written Progress
	s.zip.Reset(io.MultiWriter(guardedWriter{f, &s.guard}, &written))
	err = errors.Join(fill(s.zip, o.Name), s.zip.Close(), f.Close())
	o.Size, o.CRC = written.Size, written.CRC
	return o, err
}

func (s *spooler) discard() {
	for _, path := range s.made {
		os.Remove(path)
	}
}

// Upload moves a captured snapshot to the shelf. It returns the names of all that the tree's group then holds,
// or ErrDamaged if a part is neither waiting nor there, which Reset mends for the next capture.
func (t Tree) Upload(ctx context.Context, ref Ref) (Listing, error) {
	for _, o := range ref.Objects() {
		if err := t.upload(ctx, o); err != nil && !errors.Is(err, errNotSpooled) {
			return nil, fmt.Errorf("store %s: %w", o.Name, err)
		}
	}
	held, err := t.Blobs.List(ctx, t.Group)
	for _, o := range ref.Objects() {
		if err == nil && held[o.Name] != o.Size {
			err = fmt.Errorf("%w: %s is missing, or has another size", ErrDamaged, o.Name)
		}
	}
	return held, err
}

var errNotSpooled = errors.New("it was uploaded before, or lost")

func (t Tree) upload(ctx context.Context, o Object) error {
	f, err := os.Open(t.spool(o.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return errNotSpooled
	} else if err != nil {
		return err
	}
	defer f.Close()
	// The spool is not synced, so a power cut may have emptied the file.
	var found Progress
	if _, err := io.Copy(&found, interruptible{ctx, f}); err != nil {
		return err
	} else if found.Check(o) != nil {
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
	} else if err != nil {
		return err
	}
	defer stored.Close()
	source := &source{ctx: ctx, from: io.LimitReader(stored, o.Size+1)}
	plain, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.IgnoreChecksum(true))
	if err != nil {
		return err
	}
	defer plain.Close()
	err = use(interruptible{ctx, plain})
	if errors.Is(err, ErrNoRoom) {
		return err
	}
	// The checksum says whose fault a failure is: the object's, or else the way's or this disk's.
	if _, _ = io.Copy(io.Discard, source); source.err != nil {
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

func (s *source) Read(p []byte) (n int, err error) {
	if err = errors.Join(s.err, s.ctx.Err()); err == nil {
		n, err = s.from.Read(p)
	}
	if _, _ = s.Write(p[:n]); err != nil && err != io.EOF { //nolint:errorlint // a reader's end is that very value
		s.err = err
	}
	return n, err
}
