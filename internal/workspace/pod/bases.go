package pod

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"time"

	"parley/internal/lib/panics"
	"parley/internal/workspace/image"
	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// With a registry, a base becomes the last layer of its Pods' image. A node's image cache then keeps the base, and the
// container's own layer takes the changes. The first Pod that finds no such image has it made, so a base that no thread
// uses is never pushed. A Pod that has no such image is sent its base.

const (
	// lookUpWithin is how long a Pod waits for the registry to say whether it has an image.
	lookUpWithin = 2 * time.Second
	pushWithin   = time.Hour
	// An image that was found is looked up again after trustImageFor, and one that has failed after restAfterFailure.
	trustImageFor    = time.Hour
	restAfterFailure = 10 * time.Minute
)

// baseImages is what a server knows of the images in Options.Bases.
type baseImages struct {
	// pushing has an item during a push.
	pushing chan struct{}

	mu    sync.Mutex
	known map[baseOnImage]*baseImage
}

type baseOnImage struct{ base, root string }

// baseImage is one base on one image. Its name and expires are under the lock of baseImages.
type baseImage struct {
	baseOnImage
	// lookedUp is closed once the registry has answered, or has taken too long.
	lookedUp chan struct{}
	// name is empty while Pods are to be sent the base.
	name string
	// expires is zero while the image is looked up or pushed.
	expires time.Time
}

func (b *baseImages) settle(known *baseImage, name string, lasts time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	known.name = name
	known.expires = time.Now().Add(lasts)
}

// entry reports whether it has had to add one.
func (b *baseImages) entry(key baseOnImage) (_ *baseImage, isNew bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.known, func(_ baseOnImage, known *baseImage) bool {
		return !known.expires.IsZero() && time.Now().After(known.expires)
	})
	if known := b.known[key]; known != nil {
		return known, false
	}
	b.known[key] = &baseImage{baseOnImage: key, lookedUp: make(chan struct{})}
	return b.known[key], true
}

// imageWithBase gives the name of an image that has a box's base, or "". It has one made if there is none.
func (s *Sandbox) imageWithBase(ctx context.Context, spec sandbox.Spec, base string) (name string, _ *baseImage) {
	if s.Bases == nil || spec.Base == "" || base == "" || !s.reached.Load().limitsWrites {
		return "", nil
	}
	known, isNew := s.images.entry(baseOnImage{base: base, root: cmp.Or(spec.Root.Image, s.Image)})
	if isNew {
		go s.provide(context.WithoutCancel(ctx), known, spec.Base)
	}
	select {
	case <-known.lookedUp:
	case <-ctx.Done():
	}
	s.images.mu.Lock()
	defer s.images.mu.Unlock()
	return known.name, known
}

// provide finds an image in the registry, or else pushes it from the base's folder.
func (s *Sandbox) provide(ctx context.Context, known *baseImage, folder string) {
	ctx, cancel := context.WithTimeout(ctx, pushWithin)
	defer cancel()
	release := sync.OnceFunc(func() { close(known.lookedUp) })
	defer release()
	time.AfterFunc(lookUpWithin, release)
	err := panics.Catch(func() error {
		found, err := s.Bases.Find(ctx, known.base, known.root)
		if err != nil {
			return err
		}
		if found.Image == "" {
			release()
			if err := s.push(ctx, found, folder); err != nil {
				return err
			}
			if err := s.checkStillWanted(ctx, known.base); err != nil {
				return err
			}
		}
		s.images.settle(known, found.Image, trustImageFor)
		s.Log.Info("a base has its image", "base", known.base, "image", found.Image)
		return nil
	})
	if err != nil {
		s.giveUpImage(known, err)
	}
}

var errSwept = errors.New("the base was swept during its push")

// checkStillWanted deletes an image that has arrived after its base's sweep, since nothing else would.
func (s *Sandbox) checkStillWanted(ctx context.Context, base string) error {
	if s.IsSwept == nil {
		return nil
	}
	swept, err := s.IsSwept(ctx, base)
	if err != nil || !swept {
		return err
	}
	if err := s.DeleteImages(ctx, base); err != nil {
		return err
	}
	return errSwept
}

func (s *Sandbox) giveUpImage(known *baseImage, cause error) {
	s.images.settle(known, "", restAfterFailure)
	s.Log.Warn("nodes cannot keep a base, so each Pod is sent it for now", "base", known.base, "err", cause)
}

// push reads the base's packedFile, which stays whole even if the base's folder is removed meanwhile.
func (s *Sandbox) push(ctx context.Context, to *image.Base, folder string) error {
	packed, err := s.openPacked(ctx, folder)
	if err != nil {
		return err
	}
	defer packed.Close()
	select {
	case s.images.pushing <- struct{}{}:
		defer func() { <-s.images.pushing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	layer, writer := io.Pipe()
	defer layer.Close()
	go func() {
		write := func() error { return snapshot.WriteLayer(writer, packed, baseFolders, link.Own, uid) }
		writer.CloseWithError(panics.Catch(write))
	}()
	return to.Push(ctx, layer)
}

// errUnconfined is why a node without Landlock keeps no bases.
var errUnconfined = errors.New("the node has no Landlock of Linux 6.2 or later, to keep an agent from its image")

// DeleteImages removes a base's images from the registry. It does not fail for a registry that never allows that.
func (s *Sandbox) DeleteImages(ctx context.Context, base string) error {
	if s.Bases == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	err := s.Bases.Delete(ctx, base)
	if errors.Is(err, image.ErrKept) {
		s.Log.Warn("a base is gone, and the registry keeps its images", "base", base, "err", err)
		return nil
	}
	return err
}
