package compose

import (
	"context"
	"fmt"
	"slices"

	"parley/internal/domain/event"
	"parley/internal/domain/note"
	"parley/internal/pipeline/prompt"
	"parley/internal/store"
	"parley/internal/surface"
)

// threadNotes are the notes that hold for a turn.
type threadNotes struct {
	// fenced is empty if there are none.
	fenced string
	// told is a digest of what the prompt says of notes, or empty if it says nothing.
	told string
	// inside is true if outsiders may not read one of them.
	inside bool
}

// savedNotes gives the agent the whole list whenever that is not the last which it was given. The audience decides
// about each note by itself.
func savedNotes(ctx context.Context, t Turn, d *Draft) error {
	all, err := t.Spec.Audience.Notes(ctx, t.Repos, t.Spec.Agent.Allow)
	if err != nil {
		return err
	}
	var list prompt.Builder
	leftOut := list.Remembered(all)
	if len(all) > 0 {
		d.notes.fenced = list.String()
	}
	here := t.Spec.Conversation
	d.notes.inside = slices.ContainsFunc(all, func(n note.Note) bool { return n.IsInside(here.Surface, here.Channel) })

	digest := surface.Digest(list.String())
	if due, err := notesAreDue(ctx, t, digest, len(all)); err != nil || !due {
		return err
	}
	d.notes.told = digest
	d.text.Remembered(all)
	if leftOut == 0 {
		return nil
	}
	const notice = "An agent is given %d KiB of notes, so %d of this thread's were left out. !notes lists them all."
	return t.Journal.Append(ctx, event.Notice{Text: fmt.Sprintf(notice, note.MaxInPrompt>>10, leftOut)})
}

// notesAreDue is false only if the agent's memory surely has this very list, or has had none and needs none.
func notesAreDue(ctx context.Context, t Turn, digest string, count int) (bool, error) {
	last, err := t.Store.LastNotesTold(ctx, t.Memory.ID, t.Memory.FreshSeq)
	if store.NotFound(err) {
		return count > 0, nil
	}
	// The prompt of a turn that was not answered may have been taken out of the memory.
	kept := t.Remembers && t.Memory.LostSeq == 0 && last.Ending == event.Answered
	return !kept || last.Notes != digest, err
}

// Lasting is what the agent must be given again if its program compacts the history.
func (d *Draft) Lasting() string { return d.notes.fenced }

// repeatNotes gives a fresh memory the notes that the turn's first prompt had no need to.
func (d *Draft) repeatNotes(of *Draft) {
	if of.notes.told == "" && of.notes.fenced != "" {
		d.parts = append(d.parts, part{of.notes.fenced, present})
	}
}

func (d *Draft) markNotesTold(ctx context.Context, tx store.Owned) error {
	if d.notes.told == "" {
		return nil
	}
	return tx.SetNotesTold(ctx, d.turn.Spec.ID, d.notes.told, d.notes.inside)
}
