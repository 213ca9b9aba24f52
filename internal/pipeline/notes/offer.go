package notes

import (
	"context"
	"time"

	"parley/internal/domain/note"
	"parley/internal/store"
)

// Offer keeps a note that an agent has proposed, under the id of the ask that puts it to the speaker.
// A note that could not be saved now is refused, so that nobody is asked in vain.
func Offer(ctx context.Context, tx *store.Tx, n note.Note) error {
	if _, err := fit(ctx, tx.Queries, n); err != nil {
		return err
	}
	return tx.AddNoteOffer(ctx, n.ID, store.AsJSON(n))
}

// CheckOffer says why an offer cannot be accepted now, or is nil. That holds until the transaction ends.
// byInsider says whether the speaker is one of the team now, which may have changed since the offer.
func CheckOffer(ctx context.Context, tx *store.Tx, id string, byInsider bool) error {
	if err := tx.LockNotes(ctx); err != nil {
		return err
	}
	offered, err := tx.GetNoteOffer(ctx, id)
	if store.NotFound(err) {
		return note.Refusal("that offer has just been decided")
	}
	if err != nil {
		return err
	}
	if !byInsider && !offered.V.From.Direct {
		return note.Refusal(sayMembersOnly + ", and Parley could not confirm that you are one")
	}
	_, err = fit(ctx, tx.Queries, offered.V)
	return err
}

// CloseOffer ends an offer, and saves its note if the speaker has accepted it.
func CloseOffer(ctx context.Context, tx *store.Tx, id string, accepted bool, actor string) error {
	offered, err := tx.GetNoteOffer(ctx, id)
	if err != nil {
		return err
	}
	if err := tx.DeleteNoteOffer(ctx, id); err != nil || !accepted {
		return err
	}
	offered.V.WrittenAt = time.Now()
	return Save(ctx, tx, offered.V, actor)
}
