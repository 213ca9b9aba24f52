package ask

import (
	"context"
	"errors"

	"parley/internal/domain/event"
	"parley/internal/domain/note"
	"parley/internal/pipeline/notes"
	"parley/internal/store"
)

// checkNote refuses to accept a note that cannot be saved. The offer then stays open.
func checkNote(ctx context.Context, tx *store.Tx, row store.Ask, by Actor, outcome event.Decided) error {
	if row.Asked.V.Sort != event.Note || outcome.Outcome != event.Approved {
		return nil
	}
	err := notes.CheckOffer(ctx, tx, row.ID, notes.IsInsider(by.Member, by.Role))
	if refusal, refused := errors.AsType[note.Refusal](err); refused {
		return Refusal("That is not saved: " + refusal.Error() + ".")
	}
	return err
}
