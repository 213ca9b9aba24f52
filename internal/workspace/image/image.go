// Package image builds a sandbox's root: an OCI image, Debian packages, or both. It needs no container engine and no
// privileges. An image is hostile, so the server only unpacks it, and its programs run nowhere but in a sandbox.
package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"parley/internal/gateway/egress"
	"parley/internal/workspace/sandbox"
)

// Builder builds roots. It may be used by several goroutines.
type Builder struct {
	// Transport reaches the registries of the images that the owner names.
	Transport http.RoundTripper
	// Egress is the proxy's configuration, less what belongs to one agent.
	Egress egress.Options
	// Sandbox runs apt.
	Sandbox sandbox.Sandbox
	// Owner is whose the agents' files are on the host, or 0 if they are the server's.
	Owner int
	// Room is how many bytes a folder's disk can take before its reserve is reached.
	Room   func(dir string) int64
	Limits Limits
	Host   Host
	// PulledElsewhere is true if the sandbox's machine pulls each image. A root is then only an image's name.
	PulledElsewhere bool
}

// Request says what a root is made of. It needs an image or packages.
type Request struct {
	// Image is empty for the host's system folders.
	Image    string
	Packages []string
	// FromRepository is true if a repository named the image, and not the owner.
	FromRepository bool
	// NeedsGit is true if repositories will be checked out on the root.
	NeedsGit bool
	// Network is the agent's.
	Network []string
	// Dir is an empty host folder. A build leaves the folder "root" in it, or after a failure nothing.
	Dir string
	// Log gets the build's progress, and apt's output.
	Log io.Writer
}

func (r Request) root() string { return filepath.Join(r.Dir, "root") }

// Built describes a root. Anyone may read its files, and it holds only folders, regular files and links.
type Built struct {
	// Digest is what Builder.Digest gives for as long as a new build would start from the same files.
	Digest string
	// OverHost is true if the root only adds to the host's system folders.
	OverHost bool
	// Empty is true if the host has all the packages, so that a sandbox needs no root.
	Empty bool
	// Env holds the image's NAME=value pairs.
	Env []string
	// Image is what the sandbox's machine is to pull, if it does. The root is empty then.
	Image string
}

// Build fills the folder "root" in r.Dir.
func (b *Builder) Build(ctx context.Context, r Request) (Built, error) {
	if err := checkNames(r.Packages); err != nil {
		return Built{}, err
	}
	if err := os.Mkdir(r.root(), 0o755); err != nil {
		return Built{}, err
	}
	build := b.buildOnImage
	if b.PulledElsewhere {
		build = b.pin
	} else if r.Image == "" {
		build = b.buildOnHost
	}
	built, buildErr := build(ctx, r)
	boxErr := sandbox.Erase(r.boxDir())
	if err := errors.Join(buildErr, boxErr); err != nil {
		eraseErr := sandbox.Erase(r.root())
		return Built{}, errors.Join(err, eraseErr)
	}
	return built, nil
}

func (b *Builder) buildOnImage(ctx context.Context, r Request) (Built, error) {
	built, err := b.pull(ctx, r)
	if err != nil {
		return Built{}, fmt.Errorf("pull the image %s: %w", r.Image, err)
	}
	if len(r.Packages) > 0 {
		if err := b.installInImage(ctx, r); err != nil {
			return Built{}, fmt.Errorf("install packages in %s: %w", r.Image, err)
		}
	}
	if err := checkUsable(r); err != nil {
		return Built{}, fmt.Errorf("the image %s cannot run agents: %w", r.Image, err)
	}
	return built, nil
}

// Digest names what a build would start from, and downloads no layer. That is the image's digest, or without an image
// a digest of the host's list of installed packages. It uses neither r.Dir nor r.Log.
func (b *Builder) Digest(ctx context.Context, r Request) (string, error) {
	if r.Image == "" {
		installed, err := b.Host.installed(ctx)
		return installed.digest, err
	}
	digest, err := b.askDigest(ctx, r)
	if err != nil {
		return "", fmt.Errorf("look up the image %s: %w", r.Image, err)
	}
	return digest, nil
}
