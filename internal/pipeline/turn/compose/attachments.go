package compose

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
	"parley/internal/surface"
)

// maxImages is how many pictures go to the model with a prompt. The agent can open the rest itself.
const maxImages = 4

// attachments puts the speaker's files in the workspace, with those that others posted in the thread, and lists them.
func attachments(ctx context.Context, t Turn, d *Draft) error {
	own, err := arrivedFiles(ctx, t, d)
	if err != nil {
		return err
	}
	others := own
	others.Person, others.Files, others.Earlier = files.Thread, d.othersFiles, nil
	pictures, err := d.placeFiles(ctx, &d.text, own, others)
	if err != nil {
		return err
	}
	d.showPictures(ctx, pictures)
	return nil
}

// addEditedFiles gives the running turn the files that an edit has added.
func (d *Draft) addEditedFiles(ctx context.Context, p *prompt.Builder, m chat.Inbound) error {
	added := slices.DeleteFunc(slices.Clone(m.Files), func(f chat.File) bool { return slices.Contains(d.placed, f.Ref) })
	if len(added) == 0 {
		return nil
	}
	arrival := files.Arrival{Conversation: d.turn.Memory.ID, Person: m.Author().ID, Files: added, MidTurn: true}
	arrival.From, _ = d.turn.Spec.Surface.(surface.Fetcher)
	_, err := d.placeFiles(ctx, p, arrival)
	return err
}

// placeFiles puts files in the workspace, lists them in p, and returns the new pictures among them.
func (d *Draft) placeFiles(
	ctx context.Context, p *prompt.Builder, arrivals ...files.Arrival,
) (pictures []files.Placed, _ error) {
	t := d.turn
	var listed []prompt.File
	for _, arrival := range arrivals {
		placed, err := t.Files.Place(ctx, arrival, func(name string, content *os.File) (string, error) {
			return t.Workspace.AddAttachment(ctx, t.Spec.ID, name, content)
		})
		if ctx.Err() != nil {
			// The next turn fetches them.
			return nil, ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		for _, f := range placed {
			d.placed = append(d.placed, f.Ref)
			problem := problemOf(t, f.Err)
			listed = append(listed, prompt.File{
				Name: f.Name, Path: f.Path, Earlier: !f.New, Others: arrival.Person == files.Thread, Problem: problem,
			})
			switch {
			case f.Known:
			case problem != "":
				t.Journal.Queue(event.Notice{Text: fmt.Sprintf("%s was skipped: %s.", f.Name, problem)})
			case f.Image != "":
				pictures = append(pictures, f)
			}
		}
	}
	p.Files(listed)
	return pictures, nil
}

// showPictures sends the first few to the model. Those of the messages go before those from earlier in the thread.
func (d *Draft) showPictures(ctx context.Context, pictures []files.Placed) {
	var asked, earlier []files.Placed
	for _, f := range pictures {
		isIt := func(other chat.File) bool { return other.Ref == f.Ref }
		if slices.ContainsFunc(d.contextFiles, isIt) || slices.ContainsFunc(d.othersFiles, isIt) {
			earlier = append(earlier, f)
		} else {
			asked = append(asked, f)
		}
	}
	slices.Reverse(earlier)
	for _, f := range slices.Concat(asked, earlier)[:min(len(pictures), maxImages)] {
		read := func() ([]byte, error) { return d.turn.Workspace.ReadAttachment(ctx, d.turn.Spec.ID, f.Name) }
		d.images = append(d.images, runtime.Image{Type: f.Image, Path: f.Path, Read: read})
	}
	d.text.PicturesNotShown(len(pictures) - len(d.images))
}

// arrivedFiles lists the speaker's files that the agent has not had: from the thread, from turns that were cut off
// before the model, and from this turn's messages.
func arrivedFiles(ctx context.Context, t Turn, d *Draft) (files.Arrival, error) {
	arrival := files.Arrival{
		Conversation: t.Memory.ID, Person: t.Spec.Message().Author().ID, Since: t.Memory.FreshAt.Time,
		Files: slices.Clone(d.contextFiles),
	}
	arrival.From, _ = t.Spec.Surface.(surface.Fetcher)
	unheard, err := d.unheardMessages(ctx)
	if err != nil {
		return arrival, err
	}
	for _, m := range unheard {
		arrival.Files = append(arrival.Files, m.Files...)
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
	t.Log.Warn("cannot fetch an attachment", "err", err)
	if _, ok := errors.AsType[*surface.Error](err); ok {
		return surface.Explain(err)
	}
	return "it could not be fetched"
}
