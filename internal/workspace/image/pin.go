package image

import (
	"context"
	"fmt"
)

// NotPulled means that a sandbox's machine could not pull an image.
type NotPulled struct {
	// Cause is a clause that names no host and no image, so anyone may read it.
	Cause string
	// Details are the machine's own words.
	Details string
}

func (n *NotPulled) Error() string { return n.Details }

// pin is Build for a sandbox whose machine pulls the image. That machine has sign-ins of its own, so a repository's
// image is named to it only by a digest that anyone may pull.
func (b *Builder) pin(ctx context.Context, r Request) (Built, error) {
	s, err := b.sourceOf(ctx, r)
	if err != nil {
		return Built{}, fmt.Errorf("look up the image %s: %w", r.Image, err)
	}
	digest, err := b.checkedDigest(s)
	if err != nil && (r.FromRepository || ctx.Err() != nil) {
		return Built{}, fmt.Errorf("look up the image %s: %w", r.Image, err)
	}
	if err != nil {
		fmt.Fprintf(r.Log, "This server cannot look %s up (%v), so the cluster is left to pull it by name.\n", r.Image, err)
		return Built{Image: r.Image}, nil
	}
	fmt.Fprintf(r.Log, "The cluster will pull %s (%s)\n", r.Image, digest)
	return Built{Digest: digest, Image: s.ref.Context().Digest(digest).Name()}, nil
}

func (b *Builder) checkedDigest(s source) (string, error) {
	found, img, err := s.find()
	if err != nil {
		return "", err
	}
	manifest, err := img.Manifest()
	if err != nil {
		return "", err
	}
	return found.Digest.String(), b.checkManifest(manifest, b.Limits.Bytes)
}
