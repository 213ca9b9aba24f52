// Package pinned installs the exact builds of agent programs that Parley is tested with.
// Their makers publish them on npm as archives of native programs, so no Node is needed.
package pinned

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Registry is where builds come from, unless a mirror is named.
const Registry = "https://registry.npmjs.org"

// Release is one version of a program.
type Release struct {
	Name    string
	Version string
	// Builds are keyed by GOARCH.
	Builds map[string]Build
}

// Build is an npm archive.
type Build struct {
	// Archive is its path on a registry.
	Archive string
	// Integrity is its SHA-512, as npm writes it.
	Integrity string
	// Program is the path of the program in it, below the archive's top folder.
	Program string
}

func (r Release) folder(dir string) string { return filepath.Join(dir, r.Name+"-"+r.Version) }

// Find returns the program's path if the release is installed in dir.
func (r Release) Find(dir string) (path string, ok bool) {
	build, ok := r.Builds[runtime.GOARCH]
	path = filepath.Join(r.folder(dir), build.Program)
	_, err := os.Stat(path)
	return path, ok && err == nil
}

// Install downloads the release into dir, unless it is there. It appears whole or not at all.
func (r Release) Install(ctx context.Context, dir, registry string) (path string, err error) {
	if path, ok := r.Find(dir); ok {
		return path, nil
	}
	build, ok := r.Builds[runtime.GOARCH]
	if !ok {
		return "", fmt.Errorf("%s has no build for %s", r.Name, runtime.GOARCH)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(dir, ".install-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := build.fetch(ctx, registry, staging); err != nil {
		return "", fmt.Errorf("install %s %s: %w", r.Name, r.Version, err)
	}
	err = os.Rename(filepath.Join(staging, "package"), r.folder(dir))
	// Another installer may have got there first.
	if path, ok := r.Find(dir); ok {
		return path, nil
	}
	return "", fmt.Errorf("install %s: remove %s, which is incomplete, and try again: %w", r.Name, r.folder(dir), err)
}

// maxArchive is several times the largest build.
const maxArchive = 1 << 30

// fetch unpacks the archive into dir once its checksum has been seen to match.
func (b Build) fetch(ctx context.Context, registry, dir string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(registry, "/")+"/"+b.Archive, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", req.URL.Redacted(), resp.Status)
	}
	if resp.ContentLength > maxArchive {
		return fmt.Errorf("%s is over 1 GiB", req.URL.Redacted())
	}

	archive, err := os.Create(filepath.Join(dir, "archive.tgz"))
	if err != nil {
		return err
	}
	defer archive.Close()
	sum := sha512.New()
	size, err := io.Copy(io.MultiWriter(archive, sum), io.LimitReader(resp.Body, maxArchive))
	if err != nil {
		return err
	}
	if "sha512-"+base64.StdEncoding.EncodeToString(sum.Sum(nil)) != b.Integrity {
		return fmt.Errorf("%s does not have the pinned checksum", req.URL.Redacted())
	}
	return unpack(io.NewSectionReader(archive, 0, size), dir)
}
