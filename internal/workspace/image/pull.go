package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// platform is the one whose programs this machine runs.
var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// pull unpacks r.Image into the root.
func (b *Builder) pull(ctx context.Context, r Request) (Built, error) {
	s, err := b.sourceOf(ctx, r)
	if err != nil {
		return Built{}, err
	}
	found, img, err := s.find()
	if err != nil {
		return Built{}, err
	}
	fmt.Fprintf(r.Log, "Pulling %s (%s)\n", r.Image, found.Digest)
	manifest, err := img.Manifest()
	if err != nil {
		return Built{}, err
	}
	if err := b.checkManifest(manifest, b.Room(r.Dir)); err != nil {
		return Built{}, err
	}
	config, err := img.ConfigFile()
	if err != nil {
		return Built{}, err
	}
	if config.Platform() != nil && !config.Platform().Satisfies(platform) {
		return Built{}, wrongPlatform(config.Platform().String())
	}
	if len(strings.Join(config.Config.Env, "")) > maxEnvBytes {
		return Built{}, fmt.Errorf("its variables are larger than %s", humanize.IBytes(maxEnvBytes))
	}

	u, err := b.newUnpacker(r.root())
	if err != nil {
		return Built{}, err
	}
	defer u.Close()
	for i, layer := range manifest.Layers {
		fmt.Fprintf(r.Log, "Layer %d of %d: %s\n", i+1, len(manifest.Layers), humanize.IBytes(uint64(layer.Size)))
		if err := unpackLayer(ctx, u, img, layer.Digest); err != nil {
			return Built{}, fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return Built{Digest: found.Digest.String(), Env: slices.DeleteFunc(config.Config.Env, notAVariable)}, nil
}

// find gives what the name stands for, and this machine's image in that.
func (s source) find() (*remote.Descriptor, v1.Image, error) {
	found, err := remote.Get(s.ref, append(s.options, remote.WithPlatform(platform))...)
	if err != nil {
		return nil, nil, s.explain(err)
	}
	img, err := forThisMachine(found)
	return found, img, err
}

// forThisMachine picks from an index, if that is what the name stands for.
func forThisMachine(found *remote.Descriptor) (v1.Image, error) {
	if !found.MediaType.IsIndex() {
		return found.Image()
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var others []string
	for _, entry := range list.Manifests {
		if entry.Platform == nil || entry.Platform.Satisfies(platform) {
			return found.Image()
		}
		// An attestation is listed with this system.
		if entry.Platform.OS != "unknown" {
			others = append(others, entry.Platform.String())
		}
	}
	return nil, wrongPlatform(strings.Join(others, ", "))
}

func wrongPlatform(has string) error {
	return fmt.Errorf("it is built for %.200s, and this machine is %s; use an image for %[2]s", has, platform)
}

// checkManifest refuses what it can before anything is downloaded.
func (b *Builder) checkManifest(manifest *v1.Manifest, room int64) error {
	if !manifest.Config.MediaType.IsConfig() {
		return fmt.Errorf("it is not a container image, but of the type %.100q", manifest.Config.MediaType)
	}
	if manifest.Config.Size < 0 || manifest.Config.Size > maxConfigBytes {
		return fmt.Errorf("its configuration is larger than %s", humanize.IBytes(maxConfigBytes))
	}
	if len(manifest.Layers) > maxLayers {
		return fmt.Errorf("it has more than %d layers", maxLayers)
	}
	var total int64
	for _, layer := range manifest.Layers {
		if len(layer.URLs) > 0 {
			return errors.New("it has a layer that is kept outside its registry; push it again with all its layers")
		}
		if layer.Size < 0 || layer.Size > b.Limits.Bytes-total {
			return b.Limits.tooLarge()
		}
		total += layer.Size
	}
	if total > room {
		return errDiskFull
	}
	return nil
}

func unpackLayer(ctx context.Context, u *unpacker, img v1.Image, digest v1.Hash) error {
	layer, err := img.LayerByDigest(digest)
	if err != nil {
		return err
	}
	stream, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := u.unpack(ctx, stream); err != nil {
		return err
	}
	// The library checks the layer's digest once it is read to its end, which is after the archive's padding.
	const maxPadding = 16 << 20
	_, err = io.CopyN(io.Discard, stream, maxPadding)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return errors.New("it goes on after the end of its archive")
	default:
		return err
	}
}

func notAVariable(pair string) bool {
	return strings.Index(pair, "=") < 1 || strings.Contains(pair, "\x00")
}
