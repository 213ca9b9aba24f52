package kubetest

import (
	"archive/tar"
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const pauseImage = "pause:1"

//go:embed debian.sh
var debianScript string

// serveRegistry serves one registry on this machine and on the node, with the image that every Pod needs.
func (c *Cluster) serveRegistry(onMachine net.Listener) error {
	onNode, err := c.listenOnNode(fmt.Sprintf(":%d", onMachine.Addr().(*net.TCPAddr).Port))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	c.closers = append(c.closers, server)
	for _, l := range []net.Listener{onMachine, onNode} {
		go server.Serve(l) //nolint:errcheck // it ends when the cluster stops
	}

	// Podman's first process is static, and with -P it only waits and reaps, as Kubernetes' own does.
	pause, err := files(map[string]string{"/pause": filepath.Join(debianTools, "usr/bin/catatonit")})
	if err != nil {
		return err
	}
	_, err = c.push(pauseImage, v1.Config{Entrypoint: []string{"/pause", "-P"}, User: "65535"}, pause)
	return err
}

// PushImage stores an image for this machine's processor. A tag is written like dev:1. It returns the full name.
func (c *Cluster) PushImage(t testing.TB, tag string, config v1.Config, layers ...v1.Layer) string {
	t.Helper()
	pushed, err := c.push(tag, config, layers...)
	must(t, err)
	return pushed
}

func (c *Cluster) push(tag string, config v1.Config, layers ...v1.Layer) (string, error) {
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return "", err
	}
	if image, err = mutate.AppendLayers(image, layers...); err != nil {
		return "", err
	}
	return c.write(tag, image)
}

func (c *Cluster) write(tag string, image v1.Image) (string, error) {
	ref, err := name.ParseReference(c.Registry + "/" + tag)
	if err != nil {
		return "", err
	}
	return ref.String(), remote.Write(ref, image)
}

var (
	// leastDebian has what Debian's own slim image has.
	leastDebian = sync.OnceValues(func() (v1.Layer, error) { return debian() })
	usualDebian = sync.OnceValues(func() (v1.Layer, error) { return debian("git", "curl", "procps", "perl") })
)

// Debian is a small root of this machine's own packages, with apt, git, curl, procps and perl.
func Debian(t testing.TB) v1.Layer {
	t.Helper()
	layer, err := usualDebian()
	must(t, err)
	return layer
}

func debian(packages ...string) (v1.Layer, error) {
	var complaint bytes.Buffer
	cmd := exec.Command("bash", append([]string{"-c", debianScript, "debian"}, packages...)...)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	cmd.Stderr = &complaint
	archive, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("make a Debian root: %w: %s", err, &complaint)
	}
	return static.NewLayer(archive, types.OCIUncompressedLayer), nil
}

// Files is a layer that has, at each absolute path, a copy of a file or a folder of this machine. All may read it.
func Files(t testing.TB, sources map[string]string) v1.Layer {
	t.Helper()
	layer, err := files(sources)
	must(t, err)
	return layer
}

func files(sources map[string]string) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, target := range slices.Sorted(maps.Keys(sources)) {
		if err := addTree(w, target, sources[target]); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return static.NewLayer(archive.Bytes(), types.OCIUncompressedLayer), nil
}

func addTree(w *tar.Writer, target, source string) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	return filepath.Walk(source, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path) // only a link has one
		header, err := tar.FileInfoHeader(info, link)
		if err != nil {
			return err
		}
		header.Name = filepath.Join(".", target, strings.TrimPrefix(path, source))
		// Everyone may read and run what the owner may.
		header.Mode |= header.Mode & 0o500 >> 3
		header.Mode |= header.Mode & 0o500 >> 6
		if err := w.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		_, err = w.Write(content)
		return err
	})
}
