package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/stream"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Bases is a repository in a registry, with images that each have a base as their last layer. A tag names the base and
// the image below it, so the registry is all that several servers need to share.
type Bases struct {
	repository name.Repository
	// own is Parley's image.
	own      name.Reference
	keychain authn.Keychain
}

// NewBases does not yet speak to the registry.
func NewBases(repository, ownImage string, keychain authn.Keychain) (*Bases, error) {
	parsed, err := name.NewRepository(repository)
	if err != nil {
		return nil, err
	}
	own, err := name.ParseReference(ownImage)
	if err != nil {
		return nil, err
	}
	return &Bases{repository: parsed, own: own, keychain: keychain}, nil
}

func (b *Bases) String() string { return b.repository.Name() }

func (b *Bases) at(ctx context.Context, ref name.Reference) source {
	return source{ref: ref, options: b.signedIn(ctx)}
}

func (b *Bases) signedIn(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(b.keychain)}
}

// Check fails unless the server can read Parley's image, and can push to a repository that is private.
func (b *Bases) Check(ctx context.Context) error {
	if _, _, err := b.at(ctx, b.own).find(); err != nil {
		return fmt.Errorf("look up the image %s: %w", b.own, err)
	}
	return b.checkPrivate(ctx)
}

// checkPrivate pushes an image that holds nothing, since some registries make a new repository public. A registry that
// takes images with no sign-in is private by its network, or not at all.
func (b *Bases) checkPrivate(ctx context.Context) error {
	tag := b.repository.Tag("check")
	if err := remote.Write(tag, empty.Image, b.signedIn(ctx)...); err != nil {
		return fmt.Errorf("push to %s, for which the server may need `docker login`: %w", b, err)
	}
	signIn, err := authn.Resolve(ctx, b.keychain, b.repository)
	if err != nil || signIn == authn.Anonymous {
		return err
	}
	_, err = remote.Head(tag, remote.WithContext(ctx))
	if err == nil {
		return fmt.Errorf("anyone may pull from %s, and a base holds your code; make that repository private", b)
	}
	if answeredWith(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound) {
		return nil
	}
	return fmt.Errorf("ask whether %s is private: %w", b, err)
}

func answeredWith(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && slices.Contains(statuses, answer.StatusCode)
}

// Base is one base on one image.
type Base struct {
	// Image is the name with the digest. It is empty while the registry lacks the image.
	Image string

	bases *Bases
	id    string
	root  v1.Image
	tag   name.Tag
}

func tagPrefix(id string) string { return "base-" + id + "-" }

// Find looks for a base on the image that root names now. ctx bounds the Push too.
func (b *Bases) Find(ctx context.Context, id, root string) (*Base, error) {
	ref, err := name.ParseReference(root)
	if err != nil {
		return nil, err
	}
	// A repository may have named the image, and its registry could then send the server to any address.
	registry := ref.Context().RegistryStr()
	ofOwner := registry == b.repository.RegistryStr() || registry == b.own.Context().RegistryStr()
	if !ofOwner && !slices.Contains(publicRegistries, registry) {
		return nil, fmt.Errorf("the image %s is in another registry; copy it to %s", root, b.repository.RegistryStr())
	}
	found, img, err := b.at(ctx, ref).find()
	if err != nil {
		return nil, fmt.Errorf("look up the image %s: %w", root, err)
	}
	base := &Base{bases: b, id: id, root: img, tag: b.repository.Tag(tagPrefix(id) + found.Digest.Hex[:16])}
	pushed, err := remote.Get(base.tag, b.signedIn(ctx)...)
	switch {
	case err == nil:
		base.Image = b.repository.Digest(pushed.Digest.String()).Name()
	// Some registries refuse to say anything of a repository that is yet to be made.
	case !answeredWith(err, http.StatusNotFound, http.StatusUnauthorized, http.StatusForbidden):
		return nil, fmt.Errorf("look up the image %s: %w", base.tag, err)
	}
	return base, nil
}

// Push makes the image from a layer that is not compressed, and sets Image.
func (base *Base) Push(ctx context.Context, layer io.Reader) error {
	b := base.bases
	if err := b.checkPrivate(ctx); err != nil {
		return err
	}
	format, err := base.root.MediaType()
	if err != nil {
		return err
	}
	layerFormat := types.OCILayer
	if format == types.DockerManifestSchema2 {
		layerFormat = types.DockerLayer
	}
	img, err := mutate.Append(base.root, mutate.Addendum{
		Layer: stream.NewLayer(io.NopCloser(layer), stream.WithMediaType(layerFormat)),
		// Two bases with the same files must not share a digest, by which either is deleted.
		History: v1.History{CreatedBy: "Parley's base " + base.id},
	})
	if err != nil {
		return err
	}
	// The layer can be read only once, so a second attempt would only hide why the first has failed.
	once := remote.WithRetryBackoff(remote.Backoff{Steps: 1})
	if err := remote.Write(base.tag, img, append(b.signedIn(ctx), once)...); err != nil {
		return fmt.Errorf("push %s: %w", base.tag, err)
	}
	digest, err := img.Digest()
	if err != nil {
		return err
	}
	base.Image = b.repository.Digest(digest.String()).Name()
	return nil
}

// ErrKept means that a registry does not let the server delete an image.
var ErrKept = errors.New("the registry does not let the server delete images")

// Delete removes a base's images.
func (b *Bases) Delete(ctx context.Context, id string) error {
	err := b.deleteAll(ctx, id)
	if answeredWith(err, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden,
		http.StatusMethodNotAllowed, http.StatusNotImplemented) {
		return fmt.Errorf("%w: %w", ErrKept, err)
	}
	return err
}

func (b *Bases) deleteAll(ctx context.Context, id string) error {
	tags, err := remote.List(b.repository, b.signedIn(ctx)...)
	if err != nil && !answeredWith(err, http.StatusNotFound) {
		return fmt.Errorf("list the images in %s: %w", b, err)
	}
	for _, tag := range tags {
		if !strings.HasPrefix(tag, tagPrefix(id)) {
			continue
		}
		if err := b.deleteTagged(ctx, b.repository.Tag(tag)); err != nil && !answeredWith(err, http.StatusNotFound) {
			return fmt.Errorf("delete the image %s:%s: %w", b, tag, err)
		}
	}
	return nil
}

func (b *Bases) deleteTagged(ctx context.Context, tag name.Tag) error {
	found, err := remote.Get(tag, b.signedIn(ctx)...)
	if err != nil {
		return err
	}
	// The tag goes last where it can, since a later try finds the image by it.
	digest := b.repository.Digest(found.Digest.String())
	err = remote.Delete(digest, b.signedIn(ctx)...)
	hasTag := answeredWith(err, http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed)
	if err != nil && !hasTag && !answeredWith(err, http.StatusNotFound) {
		return err
	}
	// Some registries keep an image while it has a tag, and others delete only by digest.
	_ = remote.Delete(tag, b.signedIn(ctx)...)
	if hasTag {
		return remote.Delete(digest, b.signedIn(ctx)...)
	}
	return nil
}
