package compose

import (
	"context"
	"errors"
	"fmt"
	"os"

	"parley/internal/domain/event"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/prompt"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/surface"
)

// maxImages is how many pictures go to the model with a prompt. The agent can open the rest itself.
const maxImages = 4

// attachments puts the speaker's files in the workspace, and lists them.
func attachments(ctx context.Context, t Turn, d *Draft) error {
	arrival, err := arrivedFiles(ctx, t, d)
	if err != nil {
		return err
	}
	placed, err := t.Files.Place(ctx, arrival, func(name string, content *os.File) (string, error) {
		return t.Workspace.AddAttachment(ctx, t.Spec.ID, name, content)
	})
	if ctx.Err() != nil {
		// The next turn fetches them.
		return ctx.Err()
	}
	var listed []prompt.File
	for _, f := range placed {
		entry := prompt.File{Name: f.Name, Path: f.Path, Earlier: !f.New, Problem: problemOf(t, f.Err)}
		listed = append(listed, entry)
		if f.Known {
			continue
		}
		if entry.Problem != "" {
			t.Journal.Queue(event.Notice{Text: fmt.Sprintf("%s was skipped: %s.", f.Name, entry.Problem)})
		} else if f.Image != "" && len(d.images) < maxImages {
			read := func() ([]byte, error) { return t.Workspace.ReadAttachment(ctx, t.Spec.ID, f.Name) }
			d.images = append(d.images, runtime.Image{Type: f.Image, Path: f.Path, Read: read})
		}
	}
	d.text.Files(listed)
	return err
}

// arrivedFiles lists the speaker's files that the agent has not had: from the thread, from turns that were cut off
// before the model, and from this turn's messages.
func arrivedFiles(ctx context.Context, t Turn, d *Draft) (files.Arrival, error) {
	speaker := t.Spec.Message().Author()
	arrival := files.Arrival{
		Conversation: t.Memory.ID, Person: speaker.ID, Since: t.Memory.FreshAt.Time, Files: d.contextFiles,
	}
	arrival.From, _ = t.Spec.Surface.(surface.Fetcher)
	cutOff, err := t.Store.UnseenInputs(ctx, t.Memory.ID, store.AsJSON(speaker), t.Memory.FreshSeq)
	if err != nil {
		return arrival, err
	}
	for _, m := range cutOff {
		arrival.Files = append(arrival.Files, m.V.Files...)
	}
	for _, input := range t.Spec.Inputs {
		arrival.Files = append(arrival.Files, input.Message.V.Files...)
	}
	arrival.Files = append(arrival.Files, d.threadFiles.unseen.list()...)
	arrival.Earlier = d.threadFiles.seen.list()
	return arrival, nil
}

// problemOf words why a file cannot be opened, for people and the agent.
func problemOf(t Turn, err error) string {
	if err == nil {
		return ""
	}
	if refusal, ok := errors.AsType[files.Refusal](err); ok {
		return refusal.Error()
	}
	if why, ok := errors.AsType[surface.UnfetchableError](err); ok {
		return why.Error()
	}
	t.Log.Warn("cannot fetch an attachment", "err", err)
	return "it could not be fetched"
}
