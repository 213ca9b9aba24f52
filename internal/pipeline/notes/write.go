package notes

import (
	"context"
	"fmt"

	"parley/internal/domain/note"
	"parley/internal/store"
)

// Save adds a note, or replaces the one with its id. actor is how the audit log names who did it.
// The error may be a note.Refusal, and nothing has changed then.
func Save(ctx context.Context, tx *store.Tx, n note.Note, actor string) error {
	if err := tx.LockNotes(ctx); err != nil {
		return err
	}
	_, err := tx.GetNote(ctx, n.ID)
	if err != nil && !store.NotFound(err) {
		return err
	}
	did := "changed"
	if store.NotFound(err) {
		did = "added"
	}
	n, err = fit(ctx, tx.Queries, n)
	if err != nil {
		return err
	}
	if err := tx.PutNote(ctx, n); err != nil {
		return err
	}
	return audit(ctx, tx, actor, did, n)
}

// fit holds a note to the limits, and gives it the id that its channel has by now.
func fit(ctx context.Context, q *store.Queries, n note.Note) (_ note.Note, err error) {
	if n.From.Channel, err = q.ChannelNow(ctx, n.From.Surface, n.From.Channel); err != nil {
		return n, err
	}
	beside, err := neighbours(ctx, q, n)
	if err != nil {
		return n, err
	}
	inList, isNew := 0, true
	for _, other := range beside {
		switch {
		case other.ID == n.ID:
			isNew = false
		case !other.SameList(n):
		case other.Text == n.Text:
			return n, note.Refusal("note " + other.ID + " says that already")
		default:
			inList++
		}
	}
	if inList >= note.MaxInList {
		const full = "the limit is %d notes for %s, so first remove one, or join two, with !notes"
		return n, note.Refusal(fmt.Sprintf(full, note.MaxInList, n.About()))
	}
	inAll, err := q.CountNotes(ctx)
	if err == nil && isNew && inAll >= note.MaxInAll {
		return n, note.Refusal(fmt.Sprintf("the limit is %d notes in all, so first remove some", note.MaxInAll))
	}
	return n, err
}

// neighbours has at least the notes of a note's list.
func neighbours(ctx context.Context, q *store.Queries, n note.Note) ([]note.Note, error) {
	switch n.Kind {
	case note.Repository:
		return q.NotesOf(ctx, n.Name)
	case note.Personal:
		return q.NotesBy(ctx, n.Identity)
	default:
		return q.NotesFrom(ctx, n.From)
	}
}

// Remove erases a note.
func Remove(ctx context.Context, tx *store.Tx, n note.Note, actor string) error {
	if err := tx.DeleteNote(ctx, n.ID); err != nil {
		return err
	}
	return audit(ctx, tx, actor, "removed", n)
}

// audit leaves out the text, and the name of anything private, since admins read the log and nothing leaves it.
func audit(ctx context.Context, tx *store.Tx, actor, did string, n note.Note) error {
	detail := fmt.Sprintf("%s: a %s's note", did, n.Kind)
	if !n.From.Private && !n.From.Direct {
		detail += ", for " + n.About()
	}
	if n.Source == note.Proposal {
		detail += ", in an agent's words"
	}
	if n.Conversation != "" {
		detail += fmt.Sprintf(", from conversation %s", n.Conversation)
	}
	return tx.Audit(ctx, actor, store.Noted, n.ID, detail)
}
