package pod

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"parley/internal/workspace/image"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keepingBases gives a Sandbox with a registry of its own, which has Parley's image.
func keepingBases(t *testing.T) *Sandbox {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	s := servedBy(t, http.NotFound)
	s.Image = host + "/parley:1"
	tag, err := name.NewTag(s.Image)
	must(t, err)
	own, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH})
	must(t, err)
	must(t, remote.Write(tag, own))
	s.Bases, err = image.NewBases(host+"/bases", s.Image, authn.NewMultiKeychain())
	must(t, err)
	return s
}

func TestPOD10AnImageThatArrivesAfterItsBasesSweepIsDeleted(t *testing.T) {
	for _, swept := range []bool{false, true} {
		s := keepingBases(t)
		s.IsSwept = func(context.Context, string) (bool, error) { return swept, nil }
		known, _ := s.images.entry(baseOnImage{base: "one", root: s.Image})
		s.provide(t.Context(), known, t.TempDir())
		found, err := s.Bases.Find(t.Context(), "one", s.Image)
		must(t, err)
		if found.Image != known.name || swept != (found.Image == "") {
			t.Errorf("with swept=%t the registry has %q, and Pods take %q", swept, found.Image, known.name)
		}
	}
}
