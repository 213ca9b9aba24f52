// Package files keeps attachments on disk: what people send, for a day, and what agents send back.
package files

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"parley/internal/domain/chat"
	"parley/internal/lib/durable"
	"parley/internal/lib/secret"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// MaxSize is the most bytes in one attachment, either way.
const MaxSize = 25 << 20

// Refusal is why a file is not taken, in words for people and agents.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrTooBig refuses a file of more than MaxSize.
const ErrTooBig Refusal = "it is over 25 MB"

// Manager holds the files, each under its row's id.
type Manager struct {
	Dir    string
	Store  *store.Store
	Sealer *secret.Sealer
	// Blobs, unless it is nil, has the files for every node. Dir then holds copies.
	Blobs snapshot.BlobStore
}

func (fm *Manager) path(id string) string { return filepath.Join(fm.Dir, id) }

// Open opens a kept file.
func (fm *Manager) Open(ctx context.Context, f store.File) (*os.File, error) {
	if err := fm.bring(ctx, f); err != nil {
		return nil, err
	}
	return os.Open(fm.path(f.ID))
}

// source writes a file's content. It returns the file's name, if it knows one.
type source func(io.Writer) (name string, err error)

// keep stores a file with its row, for as long as lasts.
func (fm *Manager) keep(ctx context.Context, f store.File, lasts time.Duration, from source) (_ store.File, err error) {
	f.ID = store.NewID()
	f.ExpiresAt = store.At(time.Now().Add(lasts))
	if err := os.MkdirAll(fm.Dir, 0o700); err != nil {
		return f, err
	}
	out, err := os.Create(fm.path(f.ID))
	if err != nil {
		return f, err
	}
	defer out.Close()
	defer func() {
		if err != nil {
			os.Remove(out.Name())
		}
	}()

	// The bytes are counted here, since a stated size may be a lie.
	counted := &capped{to: out}
	name, err := from(counted)
	f.Name = SafeName(cmp.Or(name, f.Name))
	if err != nil {
		return f, err
	}
	f.Size = counted.size
	if err := finish(out); err != nil {
		return f, err
	}
	if fm.Blobs != nil {
		if err := fm.Blobs.Put(ctx, BlobGroup, f.ID, out.Name()); err != nil {
			return f, err
		}
	}
	return f, fm.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddFile(ctx, store.AddFileParams(f))
	})
}

// finish makes a written file read-only and durable, and closes it.
func finish(f *os.File) error {
	if err := f.Chmod(0o444); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if err := durable.Sync(filepath.Dir(f.Name())); err != nil {
		return err
	}
	return f.Close()
}

// capped is a writer that refuses to go past MaxSize.
type capped struct {
	to   io.Writer
	size int64
}

func (c *capped) Write(p []byte) (int, error) {
	c.size += int64(len(p))
	if c.size > MaxSize {
		return 0, ErrTooBig
	}
	return c.to.Write(p)
}

func (fm *Manager) drop(ctx context.Context, id string) error {
	if fm.Blobs != nil {
		if err := fm.Blobs.Delete(ctx, BlobGroup, id); err != nil {
			return err
		}
	}
	if err := os.Remove(fm.path(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fm.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DeleteFile(ctx, id) })
}

// Prune deletes what has expired, and what a crash left without a row. A step that fails does not stop the others.
func (fm *Manager) Prune(ctx context.Context) error {
	expired, expiredErr := fm.Store.ExpiredFiles(ctx, store.Now())
	local, _ := os.ReadDir(fm.Dir) // there is no folder before the first file
	orphans, blobsErr := fm.tendBlobs(ctx, local)
	for _, entry := range local {
		if info, err := entry.Info(); err == nil && fm.isOrphan(ctx, entry.Name(), info.ModTime()) {
			orphans = append(orphans, entry.Name())
		}
	}
	failures := []error{expiredErr, blobsErr}
	for _, id := range slices.Concat(expired, orphans) {
		failures = append(failures, fm.drop(ctx, id))
	}
	failures = append(failures, fm.pruneAddresses(ctx))
	return errors.Join(failures...)
}

// isOrphan reports whether a file has no row, and is too old to be about to get one.
func (fm *Manager) isOrphan(ctx context.Context, id string, written time.Time) bool {
	if time.Since(written) <= time.Hour {
		return false
	}
	_, err := fm.Store.GetFile(ctx, id)
	return store.NotFound(err)
}

// maxName leaves room, within the 255 bytes of a file's name, to tell two of one name apart.
const maxName = 200

// SafeName makes one harmless path element of any name. Spaces and other scripts stay.
func SafeName(name string) string {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r) || strings.ContainsRune("\"'`$<>", r):
			return '_'
		}
		return r
	}, norm.NFC.String(strings.ToValidUTF8(name, "_")))
	name = strings.TrimLeft(strings.TrimSpace(name), "-")
	if strings.Trim(name, ".") == "" {
		return "file"
	}
	return chat.ClipStart(name, maxName)
}

// Drop deletes those of a conversation's files that are unwanted.
func (fm *Manager) Drop(ctx context.Context, c chat.ConversationID, unwanted func(store.File) bool) error {
	all, err := fm.Store.FilesOf(ctx, c)
	if err != nil {
		return err
	}
	var failures []error
	for _, f := range all {
		if unwanted(f) {
			failures = append(failures, fm.drop(ctx, f.ID))
		}
	}
	return errors.Join(failures...)
}
