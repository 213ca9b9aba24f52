package deliver

import (
	"context"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// longTurn is how long a turn takes before its speaker is told that it is over. By then they have looked away, and the
// edit that brings the answer notifies nobody.
const longTurn = time.Minute

// oweClosing is for an answer that is on screen. The line has a lane of its own, so that it waits for no later answer.
func (o *Outbox) oweClosing(ctx context.Context, tx *store.Tx, a *app, answer store.Delivery) error {
	asked := answer.Message.V
	if !a.Limits().Pings || asked.Sender.Bot || asked.Author().ID == chat.Platform.ID {
		return nil
	}
	turn, err := tx.GetTurn(ctx, answer.TurnID)
	if store.NotFound(err) {
		// The conversation has been erased.
		return nil
	}
	if err != nil {
		return err
	}
	say := closingWords(turn.Ending, turn.EndedAt.Sub(turn.StartedAt.Time))
	if say == "" {
		return nil
	}
	return o.add(ctx, tx, asked, store.AddDeliveryParams{App: answer.App, Kind: store.DeliverClosing, Remark: say})
}

// closingWords is "" if the turn is not worth a notification.
func closingWords(ending event.Ending, took time.Duration) string {
	switch {
	case took < longTurn:
		return ""
	case ending == event.Interrupted, ending == event.Stopped, ending == event.Retried:
		// Someone is there, or another turn takes over.
		return ""
	case ending == event.Answered:
		return "The answer is ready."
	default:
		return "The work ended before it was finished."
	}
}

func (o *Outbox) closingLine(d store.Delivery) chat.View {
	line := o.Line(d.Remark)
	line.Pings = d.Message.V.Sender
	return line
}
