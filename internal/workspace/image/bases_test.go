package image

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// ada is the sign-in that requireSignIn asks for.
type ada struct{}

func (ada) Resolve(authn.Resource) (authn.Authenticator, error) {
	return &authn.Basic{Username: "ada", Password: "dummy"}, nil
}

func (g *rig) bases(keychain authn.Keychain) (_ *Bases, root string) {
	root = g.push(imageOf(g.t, usable))
	b, err := NewBases(g.registry+"/bases", root, keychain)
	must(g.t, err)
	return b, root
}

func (g *rig) findBase(b *Bases, id, root string) *Base {
	g.t.Helper()
	base, err := b.Find(g.t.Context(), id, root)
	must(g.t, err)
	return base
}

func baseLayer() io.Reader {
	return bytes.NewReader(archiveOf([]entry{file("agent/work/code", 0o644, "code")}))
}

func TestPOD10ABasesImageIsFoundByAnyServerUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.requireSignIn()
	b, root := g.bases(ada{})
	must(t, b.Check(t.Context()))
	must(t, b.Delete(t.Context(), "never"))

	cut := io.MultiReader(baseLayer(), iotest.ErrReader(io.ErrUnexpectedEOF))
	wantError(t, g.findBase(b, "one", root).Push(t.Context(), cut), "unexpected EOF")
	one, other := g.findBase(b, "one", root), g.findBase(b, "other", root)
	if one.Image != "" {
		t.Fatalf("a push that failed has left %s", one.Image)
	}
	must(t, one.Push(t.Context(), baseLayer()))
	must(t, other.Push(t.Context(), baseLayer()))
	if got := g.findBase(b, "one", root).Image; got != one.Image || !strings.Contains(got, "/bases@sha256:") {
		t.Errorf("found %q, and pushed %q", got, one.Image)
	}

	must(t, b.Delete(t.Context(), "one"))
	for base, want := range map[*Base]bool{one: false, other: true} {
		digest, err := name.NewDigest(base.Image)
		must(t, err)
		_, err = remote.Head(digest, b.signedIn(t.Context())...)
		if (err == nil) != want || (g.findBase(b, base.id, root).Image != "") != want {
			t.Errorf("whether %s is left is not %t", base.id, want)
		}
	}

	g.push(imageOf(t, usable, []entry{file("new", 0o644, "")}))
	if got := g.findBase(b, "other", root).Image; got != "" {
		t.Errorf("the image's tag has moved, and %s is still found", got)
	}
	g.front = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		return r.Method == http.MethodDelete
	}
	if err := b.Delete(t.Context(), "other"); !errors.Is(err, ErrKept) {
		t.Errorf("a registry that deletes nothing gave %v", err)
	}
}

func TestPOD10NoBaseGoesToAPublicRepositoryOrOnAStrangersRegistry(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	b, root := g.bases(ada{})
	wantError(t, b.Check(t.Context()), "anyone may pull")
	layer := baseLayer()
	wantError(t, g.findBase(b, "one", root).Push(t.Context(), layer), "anyone may pull")
	if unread, _ := io.ReadAll(layer); len(unread) == 0 {
		t.Error("the layer was sent")
	}

	stranger := newRig(t)
	_, err := b.Find(t.Context(), "one", stranger.push(imageOf(t, usable)))
	wantError(t, err, "another registry")
	if slices.Contains(stranger.requests, "GET /v2/") {
		t.Error("the other registry was asked")
	}

	g.requireSignIn()
	b, _ = g.bases(authn.NewMultiKeychain())
	wantError(t, b.Check(t.Context()), "docker login")
}
