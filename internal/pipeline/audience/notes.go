package audience

import (
	"context"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/note"
	"parley/internal/domain/route"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/notes"
	"parley/internal/store"
)

// noteOfferFor is how long a proposed note can be accepted.
const noteOfferFor = 24 * time.Hour

func (a *Audience) notesThread(ctx context.Context) (notes.Thread, error) {
	return notes.In(ctx, a.outlets.Store.Queries, a.outlets.Accounts, a.turn.Conversation, a.turn.Message)
}

// Notes lists those that the turn's agent is given. A held turn gets its thread's, since its answer may land there.
func (a *Audience) Notes(ctx context.Context, repos []git.Repo, allow route.Allow) (given []note.Note, _ error) {
	thread, err := a.notesThread(ctx)
	if err != nil {
		return nil, err
	}
	readable, err := thread.Notes(ctx, repos)
	if err != nil {
		return nil, err
	}
	for _, n := range readable {
		served, err := thread.Serves(ctx, allow, n)
		if err != nil {
			return nil, err
		}
		if served {
			given = append(given, n)
		}
	}
	return given, nil
}

// OfferNote puts a note to the speaker, for the repository at url or else for the thread's own place. It takes no pass,
// since nothing leaves the thread but by the speaker's own decision. The error may be a note.Refusal.
func (a *Audience) OfferNote(ctx context.Context, text, url string) (note.Note, error) {
	if a.Held() {
		return note.Note{}, note.Refusal("this turn is kept from its thread, so it cannot propose a note")
	}
	thread, err := a.notesThread(ctx)
	if err != nil {
		return note.Note{}, err
	}
	n, err := thread.Draft(ctx, text, url, note.Proposal)
	if err != nil {
		return n, err
	}
	request := ask.Request{Speaker: a.speaker(), App: a.turn.Conversation.App, Where: a.turn.Message, Asked: event.Asked{
		ID: n.ID, Sort: event.Note, Text: n.Text, Deadline: time.Now().Add(noteOfferFor),
		Arguments: []event.Argument{
			{Name: "For", Value: chat.Visible(n.About())},
			{Name: "Seen by", Value: chat.Visible(n.SeenBy())},
			{Name: "Decided by", Value: chat.Visible(n.Author.Shown())},
		},
	}}
	return n, a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := a.outlets.Asks.Open(ctx, tx, a.turn.ID, request); err != nil {
			return err
		}
		if err := notes.Offer(ctx, tx.Tx, n); err != nil || a.turn.Surface != nil {
			return err
		}
		// Through the API there is no thread to post the offer in.
		const offer = "Send !approve %s to save this note for %s, to be seen by %s: %s"
		_, err := a.Record(ctx, tx, event.Notice{Text: fmt.Sprintf(offer, n.ID, n.About(), n.SeenBy(), n.Text)})
		return err
	})
}
