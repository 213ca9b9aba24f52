package giteatest

import (
	"encoding/base64"
	"fmt"
	"runtime"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// PushImage stores an image for this machine's processor, with a layer for each uncompressed tar archive.
// A tag is written like dev:1. It returns the image's full name. Pulling it takes a token with read:package.
func (s *Server) PushImage(tag string, env []string, layers ...[]byte) string {
	s.t.Helper()
	config := &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Env: env}, RootFS: v1.RootFS{Type: "layers"},
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(image, config)
	must(s.t, err)
	for _, archive := range layers {
		image, err = mutate.AppendLayers(image, static.NewLayer(archive, types.OCIUncompressedLayer))
		must(s.t, err)
	}
	ref, err := name.ParseReference(s.Host + "/" + Org + "/" + tag)
	must(s.t, err)
	signIn := &authn.Basic{Username: User, Password: s.token}
	must(s.t, remote.Write(ref, image, remote.WithAuth(signIn), remote.WithTransport(s.Client.Transport)))
	return ref.String()
}

// DockerConfig is the config.json that `docker login` writes for a token.
func (s *Server) DockerConfig(token string) []byte {
	return fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, s.Host, Basic(token))
}

// Basic is a token as basic authentication carries it.
func Basic(token string) string {
	return base64.StdEncoding.EncodeToString([]byte(User + ":" + token))
}
