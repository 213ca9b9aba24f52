package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	// maxNew is how many files one turn downloads.
	maxNew = 20
	// Each download gets maxTries tries, within fetchFor.
	maxTries = 4
	fetchFor = time.Minute
)

// Placed is an attachment as a turn has it.
type Placed struct {
	Name string
	// Ref is set for a file of the arrival.
	Ref string
	// Err is why the file cannot be opened. Otherwise the agent finds it at Path.
	Err  error
	Path string
	// New is set when the file came with this turn's messages. Image is then its media type, if it is a picture.
	New   bool
	Image string
	// Known is set for one of Arrival.Earlier.
	Known bool
}

// Thread stands for a person in an Arrival. It has the files that people posted without addressing the agent, and that
// reached it in someone else's turn. Every turn gets them, and they push out none of a person's own.
const Thread chat.PersonID = "the thread"

// Arrival is what one person sent for a turn.
type Arrival struct {
	Conversation chat.ConversationID
	Person       chat.PersonID
	Files        []chat.File
	// Earlier are files that an earlier turn was told of, and that this one is to have as well.
	Earlier []chat.File
	// Since leaves out the files that were kept before it.
	Since time.Time
	// MidTurn is set where the turn has the person's recent files already.
	MidTurn bool
	// From is nil where the surface has no files. Those that came through the API are found without it.
	From surface.Fetcher
}

// Put gives a file to a turn under a name, and returns its path there. A name that is in use fails with fs.ErrExist.
type Put func(name string, content *os.File) (path string, err error)

// Place gives a turn what has arrived, and the same person's recent files. It drops that person's older ones.
func (fm *Manager) Place(ctx context.Context, a Arrival, put Put) ([]Placed, error) {
	expiresAfter := slices.MaxFunc([]time.Time{time.Now(), a.Since.Add(keepFor)}, time.Time.Compare)
	earlier, err := fm.Store.ListFiles(ctx, a.Conversation, a.Person, store.At(expiresAfter))
	if err != nil {
		return nil, err
	}
	var all []Placed
	// arrived has the newest first, like earlier.
	var arrived []store.File
	wanted := slices.Concat(a.Files, a.Earlier)
	for i, sent := range wanted {
		if slices.ContainsFunc(wanted[:i], func(f chat.File) bool { return f.Ref == sent.Ref }) {
			continue
		}
		f := store.File{Name: SafeName(sent.Name)}
		var err error
		if j := slices.IndexFunc(earlier, func(e store.File) bool { return e.Ref == sent.Ref }); j >= 0 {
			f = earlier[j]
			earlier = slices.Delete(earlier, j, j+1)
		} else if len(all) < maxNew {
			f, err = fm.fetch(ctx, a, sent)
		} else {
			err = Refusal(fmt.Sprintf("a turn takes %d files", maxNew))
		}
		placed := Placed{Name: f.Name, Err: err}
		if err == nil {
			placed = fm.place(ctx, f, put)
			placed.Image = fm.imageType(f)
			arrived = slices.Insert(arrived, 0, f)
		}
		placed.Ref = sent.Ref
		placed.New = i < len(a.Files)
		placed.Known = !placed.New
		all = append(all, placed)
	}
	var failures []error
	for i, f := range slices.Concat(arrived, earlier) {
		if i >= keepLast {
			failures = append(failures, fm.drop(ctx, f.ID))
		} else if i >= len(arrived) && !a.MidTurn {
			all = append(all, fm.place(ctx, f, put))
		}
	}
	return all, errors.Join(failures...)
}

const errIsKey Refusal = "it is an API key, which you should now replace with its provider"

// fetch downloads and keeps a file that has arrived.
func (fm *Manager) fetch(ctx context.Context, a Arrival, sent chat.File) (store.File, error) {
	f := store.File{
		ConversationID: a.Conversation,
		Person:         a.Person,
		Ref:            store.Text(sent.Ref),
		Name:           SafeName(sent.Name),
	}
	if sent.Size > MaxSize {
		return f, ErrTooBig
	}
	if a.From == nil {
		a.From = uploads{fm, a.Conversation}
	}
	sent, err := fm.withAddress(ctx, a.Person, sent)
	if err != nil {
		return f, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchFor)
	defer cancel()
	var kept store.File
	tries := 0
	again := func(e *surface.Error) bool { return e.Temporary() && tries < maxTries && !errors.Is(e, ErrTooBig) }
	err = surface.Repeat(ctx, again, func() (err error) {
		tries++
		kept, err = fm.keep(ctx, f, keepFor, func(w io.Writer) (string, error) { return a.From.Fetch(ctx, sent, w) })
		return err
	})
	if err != nil {
		return kept, err
	}
	if strings.TrimSpace(secret.MaskKeys(string(fm.head(kept)))) == secret.Mark {
		dropErr := fm.drop(ctx, kept.ID)
		return kept, errors.Join(errIsKey, dropErr)
	}
	return kept, nil
}

// place gives a turn one file, under a name that no other has there.
func (fm *Manager) place(ctx context.Context, f store.File, put Put) Placed {
	content, err := fm.Open(ctx, f)
	if err != nil {
		return Placed{Name: f.Name, Err: err}
	}
	defer content.Close()
	placed := Placed{Name: f.Name}
	extension := filepath.Ext(f.Name)
	for n := 2; ; n++ {
		placed.Path, placed.Err = put(placed.Name, content)
		if !errors.Is(placed.Err, fs.ErrExist) {
			return placed
		}
		placed.Name = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(f.Name, extension), n, extension)
	}
}

// head returns the first bytes of a kept file.
func (fm *Manager) head(f store.File) []byte {
	content, err := os.Open(fm.path(f.ID))
	if err != nil {
		return nil
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, 512))
	return head
}

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// imageType goes by the content, not by what the sender called the file.
func (fm *Manager) imageType(f store.File) string {
	if kind := http.DetectContentType(fm.head(f)); slices.Contains(imageTypes, kind) {
		return kind
	}
	return ""
}
