package kubetest

import (
	"archive/tar"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

//go:embed build.sh
var buildScript string

const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// ParleyImage returns the image that podman builds from the Dockerfile, on bases made of this machine's files.
// The first call builds it.
func (c *Cluster) ParleyImage(t testing.TB) string {
	t.Helper()
	image, err := c.parleyImage()
	must(t, err)
	return image
}

func (c *Cluster) buildDockerfile() (_ string, err error) {
	g, err := findGo()
	if err != nil {
		return "", err
	}
	bases, err := c.pushBases(g)
	if err != nil {
		return "", err
	}
	k, err := newKeeper(buildScript, "source="+g.source, "goroot="+g.root, "modules="+g.modules, "cache="+g.cache)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, k.stop()) }()
	k.cmd.Env = append(k.cmd.Env, "GOROOT="+g.root, "GOMODCACHE="+g.modules, "NPM_REGISTRY="+os.Getenv("NPM_REGISTRY"))
	k.cmd.Env = append(k.cmd.Env, bases...)
	if err := k.start(); err != nil {
		return "", err
	}
	if err := k.await("built"); err != nil {
		return "", fmt.Errorf("build the Dockerfile: %w", err)
	}
	image, err := onlyImage(k.path("image"))
	if err != nil {
		return "", err
	}
	return c.write("parley:built", image)
}

// goFolders are where this machine's Go keeps things. What is in the cache is of use only with the same flags.
type goFolders struct{ root, modules, cache, source, flags string }

// findGo also downloads the modules, since the build cannot write to their folder.
func findGo() (goFolders, error) {
	if out, err := exec.Command("go", "mod", "download").CombinedOutput(); err != nil {
		return goFolders{}, fmt.Errorf("download the modules: %w: %s", err, out)
	}
	out, err := exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE", "GOMOD", "GOFLAGS").Output()
	if err != nil {
		return goFolders{}, err
	}
	values := strings.Split(string(out), "\n")
	return goFolders{
		root: values[0], modules: values[1], cache: values[2], source: filepath.Dir(values[3]), flags: values[4],
	}, nil
}

// pushBases stands in for Debian's image and Go's, and returns the Dockerfile's arguments that name them.
func (c *Cluster) pushBases(g goFolders) (arguments []string, _ error) {
	root, err := leastDebian()
	if err != nil {
		return nil, err
	}
	base, err := c.push("debian:local", v1.Config{Env: []string{"PATH=" + usualPath}}, root)
	if err != nil {
		return nil, err
	}
	link, err := sourceLink(g.source)
	if err != nil {
		return nil, err
	}
	env := []string{
		"PATH=" + g.root + "/bin:" + usualPath,
		"GOMODCACHE=" + g.modules, "GOCACHE=/gocache", "GOPROXY=off", "GOFLAGS=-buildvcs=false " + g.flags,
	}
	golang, err := c.push("golang:local", v1.Config{Env: env}, root, link)
	return []string{"BASE_IMAGE=" + base, "GO_IMAGE=" + golang}, err
}

// sourceLink makes /src a link to a folder with the checkout's path. Go's cache goes by a package's path, so the build
// then finds Parley's own packages compiled too.
func sourceLink(source string) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: source[1:], Mode: 0o755}); err != nil {
		return nil, err
	}
	if source != "/src" {
		if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "src", Linkname: source}); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return static.NewLayer(archive.Bytes(), types.OCIUncompressedLayer), nil
}

// onlyImage reads a folder in OCI's layout.
func onlyImage(folder string) (v1.Image, error) {
	index, err := layout.ImageIndexFromPath(folder)
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	return index.Image(manifest.Manifests[0].Digest)
}
