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
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// MaxSize is the most bytes in one attachment, either way.
const MaxSize = 25 << 20

// Refusal is why a file is not taken, in words for people and agents.
type Refusal string

func (r Refusal) Error() string { return string(r) }

const errTooBig Refusal = "it is over 25 MB"

// Manager holds the files, each under its row's id.
type Manager struct {
	Dir    string
	Store  *store.Store
	Sealer *secret.Sealer
	// Shelf, unless it is nil, has them for every node. Dir then holds copies.
	Blobs snapshot.BlobStore
}

func (k *Manager) path(id string) string { return filepath.Join(k.Dir, id) }

// Open opens a kept file.
func (k *Manager) Open(ctx context.Context, f store.File) (*os.File, error) {
	if err := k.bring(ctx, f); err != nil {
		return nil, err
	}
	return os.Open(k.path(f.ID))
}

// keep stores what write writes. It counts the bytes itself, since a stated size may be a lie.
func (k *Manager) keep(ctx context.Context, f store.File, lasts time.Duration, write func(io.Writer) (name string, err error)) (store.File, error) {
	f.ID, f.ExpiresAt = store.NewID(), store.At(time.Now().Add(lasts))
	if err := os.MkdirAll(k.Dir, 0o700); err != nil {
		return f, err
	}
	out, err := os.Create(k.path(f.ID))
	if err != nil {
		return f, err
	}
	counted := &capped{to: out}
	name, err := write(counted)
	f.Name = SafeName(cmp.Or(name, f.Name))
	if err = errors.Join(err, out.Chmod(0o444), out.Sync(), out.Close()); err == nil && k.Blobs != nil {
		err = k.Blobs.Put(ctx, Group, f.ID, k.path(f.ID))
	}
	if err == nil {
		f.Size = counted.size
		err = k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.AddFile(ctx, store.AddFileParams(f)) })
	}
	if err != nil {
		os.Remove(k.path(f.ID))
	}
	return f, err
}

type capped struct {
	to   io.Writer
	size int64
}

func (c *capped) Write(p []byte) (int, error) {
	if c.size += int64(len(p)); c.size > MaxSize {
		return 0, errTooBig
	}
	return c.to.Write(p)
}

func (k *Manager) drop(ctx context.Context, id string) error {
	if k.Blobs != nil {
		if err := k.Blobs.Delete(ctx, Group, id); err != nil {
			return err
		}
	}
	if err := os.Remove(k.path(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DeleteFile(ctx, id) })
}

// Prune deletes what has expired, and what a crash left without a row.
func (k *Manager) Prune(ctx context.Context) error {
	ids, err := k.Store.ExpiredFiles(ctx, store.Now())
	entries, _ := os.ReadDir(k.Dir)
	orphans, shelfErr := k.tendShelf(ctx, entries)
	ids, err = append(ids, orphans...), errors.Join(err, shelfErr)
	for _, e := range entries {
		if info, statErr := e.Info(); statErr == nil && time.Since(info.ModTime()) > time.Hour {
			if _, err := k.Store.GetFile(ctx, e.Name()); store.NotFound(err) {
				ids = append(ids, e.Name())
			}
		}
	}
	for _, id := range ids {
		err = errors.Join(err, k.drop(ctx, id))
	}
	return errors.Join(err, k.pruneAddresses(ctx))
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
	if name = strings.TrimLeft(strings.TrimSpace(name), "-"); strings.Trim(name, ".") == "" {
		return "file"
	}
	return chat.ClipStart(name, maxName)
}

// Drop deletes those of a conversation's files that are unwanted.
func (k *Manager) Drop(ctx context.Context, c chat.ConversationID, unwanted func(store.File) bool) error {
	all, err := k.Store.FilesOf(ctx, c)
	for _, f := range all {
		if unwanted(f) {
			err = errors.Join(err, k.drop(ctx, f.ID))
		}
	}
	return err
}
