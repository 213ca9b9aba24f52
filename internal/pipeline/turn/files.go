package turn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/prompt"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// maxImages is how many pictures go to the model with a prompt. It can open the rest itself.
	maxImages = 4
)

// addFiles places the speaker's attachments and lists them.
func (t *turn) addFiles(ctx context.Context, p *prompt.Builder) (images []runtime.Image, err error) {
	arrival := files.Arrival{Conversation: t.row.ID, Person: t.asked.Speaker, Since: t.row.FreshAt.Time, Files: t.contextFiles}
	cutOff, err := t.Store.UnseenInputs(ctx, t.row.ID, store.AsJSON(t.last().Sender), t.row.FreshSeq)
	if err != nil {
		return nil, err
	}
	for _, m := range cutOff {
		arrival.Files = append(arrival.Files, m.V.Files...)
	}
	arrival.From, _ = t.surface.(surface.Fetcher)
	for _, in := range t.inputs {
		arrival.Files = append(arrival.Files, in.Message.V.Files...)
	}
	placed, err := t.Files.Place(ctx, arrival, func(name string, content *os.File) (string, error) {
		return t.workspace.AddAttachment(ctx, t.id, name, content)
	})
	if ctx.Err() != nil {
		// The next turn fetches them.
		return nil, ctx.Err()
	}
	var listed []prompt.File
	for _, f := range placed {
		entry := prompt.File{Name: f.Name, Path: f.Path, Earlier: !f.New}
		if refusal, ok := errors.AsType[files.Refusal](f.Err); ok {
			entry.Problem = refusal.Error()
		} else if f.Err != nil {
			t.log.Warn("cannot fetch an attachment", "err", f.Err)
			entry.Problem = "it could not be fetched"
		} else if f.Image != "" && len(images) < maxImages {
			read := func() ([]byte, error) { return t.workspace.ReadAttachment(ctx, t.id, f.Name) }
			images = append(images, runtime.Image{Type: f.Image, Path: f.Path, Read: read})
		}
		if listed = append(listed, entry); entry.Problem != "" {
			t.journal.Queue(event.Notice{Text: fmt.Sprintf("%s was skipped: %s.", f.Name, entry.Problem)})
		}
	}
	p.Files(listed)
	return images, err
}

// hasFiles reports whether the running turn has, or will have, attachments of its speaker's.
func (c *conversation) hasFiles(ctx context.Context) (bool, error) {
	kept, err := c.Store.ListFiles(ctx, c.row.ID, c.running.asked.Speaker, store.Now())
	return len(kept) > 0 || slices.ContainsFunc(c.running.inputs, func(in store.Input) bool { return len(in.Message.V.Files) > 0 }), err
}

func (c *conversation) clearFiles(of chat.TurnID) {
	if err := c.workspace.DropAttachments(context.Background(), of); err != nil {
		c.log.Error("cannot remove a turn's attachments", "err", err)
	}
}
