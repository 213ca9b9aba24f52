package pod

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
)

// This file has the methods of sandbox.Files. The Pod checks the names, since only its own files are at stake.

func (b *podBox) ReadFile(ctx context.Context, place sandbox.Place, name string, limit int64) ([]byte, error) {
	opened, err := b.OpenFile(ctx, place, name)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	defer context.AfterFunc(ctx, func() { opened.Close() })()
	return io.ReadAll(io.LimitReader(opened, limit))
}

func (b *podBox) OpenFile(ctx context.Context, place sandbox.Place, name string) (fs.File, error) {
	opened, reply, err := b.ask(ctx, link.Request{Op: link.OpenFile, Place: place, Name: name})
	if err != nil {
		return nil, err
	}
	if len(reply.Infos) != 1 || !reply.Infos[0].Mode.IsRegular() || reply.Infos[0].Size < 0 {
		opened.Close()
		return nil, errors.New("the Pod has not described the file")
	}
	info := fileInfo{reply.Infos[0]}
	return file{Reader: io.LimitReader(link.ReadBody(opened), info.Size()), Closer: opened, info: info}, nil
}

func (b *podBox) ListFolder(ctx context.Context, place sandbox.Place, name string) ([]string, error) {
	reply, err := b.call(ctx, link.Request{Op: link.ListFolder, Place: place, Name: name})
	return slices.DeleteFunc(reply.Names, isPath), err
}

func (b *podBox) ReadFolder(
	ctx context.Context, place sandbox.Place, name string, limit int,
) (infos []fs.FileInfo, _ error) {
	reply, err := b.call(ctx, link.Request{Op: link.ReadFolder, Place: place, Name: name, Limit: limit})
	for i, info := range reply.Infos {
		if (i < limit || limit <= 0) && !isPath(info.Name) {
			infos = append(infos, fileInfo{info})
		}
	}
	return infos, err
}

// isPath is true of what no folder could have as a name.
func isPath(name string) bool {
	return name == "" || name == "." || name == ".." || strings.Contains(name, "/")
}

func (b *podBox) Remove(ctx context.Context, place sandbox.Place, name string) error {
	_, err := b.call(ctx, link.Request{Op: link.Remove, Place: place, Name: name})
	return err
}

func (b *podBox) Upload(ctx context.Context, place sandbox.Place, name string, content io.Reader) error {
	return b.send(ctx, link.Request{Op: link.Upload, Place: place, Name: name}, copyOf(content))
}

func (b *podBox) WriteFile(ctx context.Context, place sandbox.Place, name string, content []byte) error {
	return b.Upload(ctx, place, name, bytes.NewReader(content))
}

func (b *podBox) WriteProgram(ctx context.Context, place sandbox.Place, name string, content []byte) error {
	return b.send(ctx, link.Request{Op: link.WriteProgram, Place: place, Name: name}, copyOf(bytes.NewReader(content)))
}

func (b *podBox) WriteLink(ctx context.Context, place sandbox.Place, name, target string) error {
	_, err := b.call(ctx, link.Request{Op: link.WriteLink, Place: place, Name: name, Target: target})
	return err
}

func (b *podBox) MakeFolder(ctx context.Context, place sandbox.Place, name string) error {
	_, err := b.call(ctx, link.Request{Op: link.MakeFolder, Place: place, Name: name})
	return err
}

func (b *podBox) EmptyFolder(ctx context.Context, place sandbox.Place, name string) error {
	_, err := b.call(ctx, link.Request{Op: link.EmptyFolder, Place: place, Name: name})
	return err
}

// file implements fs.File. It gives no more than the size that it had when it was opened.
type file struct {
	io.Reader
	io.Closer
	info fileInfo
}

func (f file) Stat() (fs.FileInfo, error) { return f.info, nil }

// fileInfo implements fs.FileInfo.
type fileInfo struct{ info link.Info }

func (f fileInfo) Name() string       { return f.info.Name }
func (f fileInfo) Size() int64        { return f.info.Size }
func (f fileInfo) Mode() fs.FileMode  { return f.info.Mode }
func (f fileInfo) ModTime() time.Time { return f.info.Modified }
func (f fileInfo) IsDir() bool        { return f.info.Mode.IsDir() }
func (f fileInfo) Sys() any           { return nil }
