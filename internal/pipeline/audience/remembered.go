package audience

import (
	"context"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
)

// MayRemember reports whether remembered approvals count in this turn, and whether it can add to them. Nothing leaves a
// held turn on the word of the thread, and a fork's pull request runs a stranger's code.
func (a *Audience) MayRemember() bool { return !a.Held() && !a.turn.Message.Work.Fork }

// Bound ties a cover to those who can read the thread now.
func (a *Audience) Bound(cover event.Cover) *event.Cover {
	cover.Readers = a.Thread()
	return &cover
}

// Remembered lists the approvals that hold for this turn.
func (a *Audience) Remembered(ctx context.Context) (holding []store.RememberedApproval, _ error) {
	if !a.MayRemember() {
		return nil, nil
	}
	all, err := a.outlets.Asks.Remembered(ctx, a.outlets.Store.Queries, a.turn.Conversation.ID)
	for _, r := range all {
		if r.WhyLapsed(a.Thread()) == "" {
			holding = append(holding, r.RememberedApproval)
		}
	}
	return holding, err
}

// Use records that the turn relies on these approvals. It fails with ErrRevoked if one of them is gone.
func (a *Audience) Use(ctx context.Context, approvals ...store.RememberedApproval) error {
	speaker := a.turn.Message.Sender.Shown() + " (" + string(a.speaker()) + ")"
	return a.outlets.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, r := range approvals {
			if err := ask.Use(ctx, tx, r, a.turn.Conversation.ID, speaker); err != nil {
				return err
			}
		}
		return nil
	})
}

// ErrRevoked means that an approval is no longer remembered.
const ErrRevoked = ask.ErrRevoked

// offerHostFor is within the time that a delivery's messages are known.
const offerHostFor = 6 * 24 * time.Hour

// CanOfferHost reports whether anyone could allow a host for this thread.
func (a *Audience) CanOfferHost(ctx context.Context) (bool, error) {
	if !a.MayRemember() {
		return false, nil
	}
	m := a.turn.Message
	nobody, err := a.outlets.Asks.NoApprover(ctx, m.Sender, m.Thread, a.place.Direct)
	return nobody == "" && err == nil, err
}

// OfferHost tells the thread of a refused host, and offers its operators to allow that. It reports false, and does
// nothing, while an earlier offer stands. Where there are no buttons, the notice is a part of the answer.
func (a *Audience) OfferHost(ctx context.Context, host, notice string) (told bool, err error) {
	offer := event.Asked{
		ID: ask.NewID(), Sort: event.RefusedHost, Text: notice, Cover: a.Bound(event.Cover{Host: host}),
		Deadline: time.Now().Add(offerHostFor), Child: a.turn.Message.Child,
	}
	typed := a.turn.Surface == nil || a.turn.Surface.Limits().Forms == chat.NoButtons
	request := ask.Request{
		Asked: offer, Speaker: a.speaker(), App: a.turn.Conversation.App, Where: a.turn.Message, Unposted: typed,
	}
	err = a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		open, err := ask.OpenHostOffers(ctx, tx.Queries, a.turn.Conversation.Root())
		if err != nil {
			return err
		}
		told = !slices.ContainsFunc(open, func(row store.Ask) bool {
			return row.Asked.V.Cover.Host == host && row.Asked.V.Cover.Readers >= offer.Cover.Readers
		})
		if !told {
			return nil
		}
		if err := a.outlets.Asks.Open(ctx, tx, a.turn.ID, request); err != nil {
			return err
		}
		if !typed {
			_, err = tx.Append(ctx, "", event.Reply{Text: notice})
			return err
		}
		text := notice + " Or an operator can send !allow " + offer.ID + ". " + offer.Cover.Offer()
		if _, err := a.Record(ctx, tx, event.Notice{Text: text}); err != nil || !a.turn.Message.IsTask() {
			return err
		}
		// A child's answer is not posted.
		return a.outlets.Outbox.Notice(ctx, tx.Tx, request.App, request.Where, text)
	})
	return told && err == nil, err
}
