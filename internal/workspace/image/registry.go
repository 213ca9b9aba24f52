package image

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"parley/internal/gateway/egress"
)

// publicRegistries are those from which a repository may name an image whatever the agent's network is.
var publicRegistries = []string{
	name.DefaultRegistry, "registry-1.docker.io", "ghcr.io", "mcr.microsoft.com", "quay.io", "public.ecr.aws", "gcr.io",
	"mirror.gcr.io", "registry.k8s.io", "registry.gitlab.com",
}

// source is an image's place in its registry, with the way to get there.
type source struct {
	ref     name.Reference
	options []remote.Option
	// anonymous is true if the server's sign-in is not used.
	anonymous bool
}

func (b *Builder) sourceOf(ctx context.Context, r Request) (source, error) {
	ref, err := name.ParseReference(r.Image)
	if err != nil {
		return source{}, errors.New("that is no image's name; write it like node:22 or ghcr.io/acme/dev:latest")
	}
	s := source{ref: ref, options: []remote.Option{remote.WithContext(ctx)}, anonymous: r.FromRepository}
	if s.anonymous {
		s.options = append(s.options, remote.WithTransport(b.guarded(ref.Context().RegistryStr(), r.Network)))
	} else {
		s.options = append(s.options, remote.WithTransport(b.Transport), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	return s, nil
}

// guarded carries every request for a repository's image, those to token services and after redirects too.
func (b *Builder) guarded(registry string, network []string) http.RoundTripper {
	if slices.Contains(publicRegistries, registry) {
		// These registries, and not an image's author, choose the hosts that serve their tokens and layers.
		network = slices.Concat(network, []string{egress.Public})
	}
	return b.Egress.Transport(network...)
}

func (b *Builder) askDigest(ctx context.Context, r Request) (string, error) {
	s, err := b.sourceOf(ctx, r)
	if err != nil {
		return "", err
	}
	// The registry is asked even for a name with a digest, since the answer also says that r may have the image.
	// Docker Hub does not count a HEAD as a pull.
	if head, err := remote.Head(s.ref, s.options...); err == nil {
		return head.Digest.String(), nil
	}
	// A registry need not put the digest in its answer to a HEAD, nor the cause of a failure.
	found, err := remote.Get(s.ref, s.options...)
	if err != nil {
		return "", s.explain(err)
	}
	return found.Digest.String(), nil
}

// explain adds the fix to a registry's refusal.
func (s source) explain(err error) error {
	answer, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return err
	}
	denied := answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden
	switch {
	case answer.StatusCode == http.StatusNotFound:
		return fmt.Errorf("the registry has no such image; check the name and the tag (%w)", err)
	case denied && s.anonymous:
		return fmt.Errorf("it is private or does not exist, and an image that a repository names is pulled with no "+
			"sign-in; put a private image in the agent's `image` (%w)", err)
	case denied:
		return fmt.Errorf("it is private or does not exist; check the name, or run `docker login %s` as the server's "+
			"user (%w)", s.ref.Context().RegistryStr(), err)
	default:
		return err
	}
}
