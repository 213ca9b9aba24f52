package audience

import (
	"context"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
)

func (a *Audience) origin() schedule.Origin {
	return schedule.Origin{Conversation: a.turn.Conversation, Turn: a.turn.ID, Message: a.turn.Message}
}

// ProposeSchedule puts a schedule to the speaker in the thread, and returns its times and its place. refusal, unless it
// is empty, says why it did not.
func (a *Audience) ProposeSchedule(ctx context.Context, pass Pass, d schedule.Draft) (shown, refusal string, _ error) {
	if err := a.check(pass); err != nil {
		return "", "", err
	}
	// The turn cannot become private meanwhile.
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.Held() {
		return "", SayHeldSetsNone, nil
	}
	err := a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		asked, err := a.outlets.Schedules.Propose(ctx, tx.Tx, a.origin(), d)
		if err != nil {
			return err
		}
		shown = schedule.Facts(asked)
		if a.turn.Conversation.Surface != chat.API {
			return nil
		}
		_, err = a.Record(ctx, tx, event.Notice{Text: schedule.InWords(asked)})
		return err
	})
	if refusal, refused := ask.MessageOf(err); refused {
		return "", refusal, nil
	}
	return shown, "", err
}

// SayHeldSetsNone is why a held turn proposes no schedule.
const SayHeldSetsNone = "A turn that only its speaker sees cannot set a schedule. They can send !schedule."

// LookAgain has the conversation woken after a wait, and returns the line under the answer that says when. refusal,
// unless it is empty, says why it will not be.
func (a *Audience) LookAgain(
	ctx context.Context, pass Pass, wait time.Duration, note string,
) (line, refusal string, _ error) {
	if err := a.check(pass); err != nil {
		return "", "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.Private() {
		return "", "This turn has used a personal connection, so nothing of it can go to a later one.", nil
	}
	err := a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) (err error) {
		if line, err = schedule.SetReminder(ctx, tx.Tx, a.origin(), wait, note); err != nil {
			return err
		}
		_, err = a.Record(ctx, tx, event.Notice{Text: line})
		return err
	})
	if refusal, refused := ask.MessageOf(err); refused {
		return "", refusal, nil
	}
	return line, "", err
}
