package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// A person's last keepLast files stay for keepFor.
	keepLast = 8
	keepFor  = 24 * time.Hour
	// maxNew bounds what one turn downloads, and the others how it tries for each.
	maxNew   = 20
	maxTries = 4
	fetchFor = time.Minute
)

// Placed is an attachment as a turn has it.
type Placed struct {
	Name string
	// Err is why it cannot be opened. Otherwise it is in the turn's folder under Name.
	Err error
	// New is set when it came with this turn's messages. Image is then its media type, if it is a picture.
	New   bool
	Image string
}

// Arrival is what one person sent for a turn.
type Arrival struct {
	Conversation chat.ConversationID
	Person       chat.PersonID
	Files        []chat.File
	// Since leaves out the files that were kept before it.
	Since time.Time
	// From is nil where the surface has no files.
	From surface.Fetcher
}

// Place fills a turn's folder with what has arrived and with the same person's recent files.
func (k *Manager) Place(ctx context.Context, dir string, a Arrival) (all []Placed, err error) {
	earlier, err := k.Store.ListFiles(ctx, a.Conversation, a.Person, store.At(slices.MaxFunc([]time.Time{time.Now(), a.Since.Add(keepFor)}, time.Time.Compare)))
	if err != nil || len(earlier)+len(a.Files) == 0 {
		return nil, err
	}
	// With no folder each file is reported as not openable, and the turn runs on its text.
	noFolder := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
	var kept []store.File
	for i, sent := range a.Files {
		if slices.ContainsFunc(a.Files[:i], func(f chat.File) bool { return f.Ref == sent.Ref }) {
			continue
		}
		f, err := store.File{Name: SafeName(sent.Name)}, error(Refusal(fmt.Sprintf("a turn takes %d files", maxNew)))
		if j := slices.IndexFunc(earlier, func(e store.File) bool { return e.Ref == sent.Ref }); j >= 0 {
			f, err = earlier[j], nil
			earlier = slices.Delete(earlier, j, j+1)
		} else if i < maxNew {
			f, err = k.fetch(ctx, a, sent)
		}
		p := Placed{Name: f.Name, Err: err, New: true}
		if err == nil {
			p.Err = cmp.Or(noFolder, k.bring(ctx, f))
		}
		if p.Err == nil {
			kept, p.Image = slices.Insert(kept, 0, f), k.imageType(f)
			p.Name, p.Err = k.link(dir, f)
		}
		all = append(all, p)
	}
	for i, f := range append(kept, earlier...) {
		if i >= keepLast {
			err = errors.Join(err, k.drop(ctx, f.ID))
		} else if i >= len(kept) {
			p := Placed{Name: f.Name, Err: cmp.Or(noFolder, k.bring(ctx, f))}
			if p.Err == nil {
				p.Name, p.Err = k.link(dir, f)
			}
			all = append(all, p)
		}
	}
	return all, err
}

func (k *Manager) fetch(ctx context.Context, a Arrival, sent chat.File) (store.File, error) {
	f := store.File{ConversationID: a.Conversation, Person: a.Person, Ref: store.Text(sent.Ref), Name: SafeName(sent.Name)}
	switch {
	case sent.Size > MaxSize:
		return f, errTooBig
	case a.From == nil:
		return f, errors.ErrUnsupported
	}
	sent, err := k.withAddress(ctx, a.Person, sent)
	if err != nil {
		return f, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchFor)
	defer cancel()
	var kept store.File
	tries := 0
	again := func(e *surface.Error) bool { return e.Temporary() && tries < maxTries && !errors.Is(e, errTooBig) }
	err = surface.Repeat(ctx, again, func() (err error) {
		tries++
		kept, err = k.keep(ctx, f, keepFor, func(w io.Writer) (string, error) { return a.From.Fetch(ctx, sent, w) })
		return err
	})
	if err == nil && strings.TrimSpace(secret.MaskKeys(string(k.head(kept)))) == secret.Mark {
		return kept, errors.Join(Refusal("it is an API key, which you should now replace with its provider"), k.drop(ctx, kept.ID))
	}
	return kept, err
}

// link gives a file a name in dir that no other has.
func (k *Manager) link(dir string, f store.File) (name string, err error) {
	ext := filepath.Ext(f.Name)
	name = f.Name
	for n := 2; ; n++ {
		if err := os.Link(k.path(f.ID), filepath.Join(dir, name)); !errors.Is(err, os.ErrExist) {
			return name, err
		}
		name = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(f.Name, ext), n, ext)
	}
}

func (k *Manager) head(f store.File) []byte {
	content, err := os.Open(k.path(f.ID))
	if err != nil {
		return nil
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, 512))
	return head
}

// imageType goes by the content, not by what the sender called it.
func (k *Manager) imageType(f store.File) string {
	if kind := http.DetectContentType(k.head(f)); slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return kind
	}
	return ""
}
