package snapshot

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

// A base can reach a Mirror as a layer of a container's image, in place of a stream.

const (
	// whiteoutPrefix makes a name in a layer stand for a deletion, and opaqueName hides all of a folder's earlier content.
	whiteoutPrefix = ".wh."
	opaqueName     = whiteoutPrefix + whiteoutPrefix + ".opq"
	// maxLayerHoles bounds the holes in a layer's files, since a node stores those as zeros.
	maxLayerHoles = 1 << 30
)

// WriteLayer turns the stream of a whole tree with these folders into an OCI layer, in which the folder top has the
// tree and nothing else. Equal streams give equal layers.
func WriteLayer(to io.Writer, stream io.Reader, folders []string, top string, owner Owner) error {
	r, err := newStreamReader(stream, folders, maxBytes)
	if err != nil {
		return err
	}
	defer r.close()
	w := &layerWriter{Writer: tar.NewWriter(to), top: strings.TrimPrefix(top, "/"), owner: int(owner)}
	for _, e := range []entry{{Path: ".", Mode: fs.ModeDir | 0o755}, {Path: opaqueName}} {
		if err := w.begin(e); err != nil {
			return err
		}
	}
	if err := r.each(func(e *entry, extents []extent) error { return w.add(*e, r, extents) }); err != nil {
		return err
	}
	return w.Close()
}

type layerWriter struct {
	*tar.Writer
	top   string
	owner int
	holes int64
}

func (w *layerWriter) add(e entry, content io.Reader, extents []extent) error {
	if strings.HasPrefix(path.Base(e.Path), whiteoutPrefix) {
		return fmt.Errorf("an image cannot have a name that begins with %q", whiteoutPrefix)
	}
	if e.Holes > maxLayerHoles-w.holes {
		return fmt.Errorf("an image cannot have files with over %d GiB of holes", maxLayerHoles>>30)
	}
	w.holes += e.Holes
	if err := w.begin(e); err != nil || !e.hasContent() {
		return err
	}
	var at int64
	for _, x := range append(extents, extent{offset: e.Size}) {
		if _, err := io.CopyN(w, zeroReader{}, x.offset-at); err != nil {
			return err
		}
		if _, err := io.CopyN(w, content, x.length); err != nil {
			return err
		}
		at = x.end()
	}
	return nil
}

func (w *layerWriter) begin(e entry) error {
	// Only PAX keeps a time's fraction, without which git and make would take every file for changed.
	h := &tar.Header{
		Name: path.Join(w.top, e.Path), Mode: int64(permissions(e.Mode)), Uid: w.owner, Gid: w.owner,
		ModTime: e.modified().In(time.UTC), Format: tar.FormatPAX,
	}
	switch {
	case e.Mode.IsDir():
		h.Typeflag = tar.TypeDir
	case e.Mode.Type() == fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		h.Linkname = e.Target
	case e.Mode.Type() == fs.ModeNamedPipe:
		h.Typeflag = tar.TypeFifo
	case !e.Mode.IsRegular():
		return ErrBaseChanged
	case e.Target != "":
		h.Typeflag = tar.TypeLink
		h.Linkname = path.Join(w.top, e.Target)
	default:
		h.Typeflag = tar.TypeReg
		h.Size = e.Size
	}
	return w.WriteHeader(h)
}

type zeroReader struct{}

func (zeroReader) Read(data []byte) (int, error) {
	clear(data)
	return len(data), nil
}

// Adopt takes all that the tree holds for what the other machine has. It reads no file.
// Nothing may have run in the tree.
func (m *Mirror) Adopt(ctx context.Context) error {
	_, err := m.tree.withCapture(ctx, func(c *capture) (Ref, error) {
		m.known = make(map[string]entry, len(c.entries))
		for _, e := range c.entries {
			m.known[e.Path] = e
		}
		return Ref{}, nil
	})
	return err
}
