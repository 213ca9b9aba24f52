package inbox

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
)

const (
	sayMovedOn   = "The conversation has moved on since that turn, so the button did nothing."
	sayNotOnTurn = "That button counts only on the turn's own answer, for 7 days. " +
		`Reply "continue" in the thread instead.`
)

// pressContinue makes a press of a turn's Continue button a message from whoever pressed it. It returns what that
// person alone is told, if anything.
func (l *listener) pressContinue(ctx context.Context, turn chat.TurnID, c chat.Click) (say string, _ error) {
	in := l.inbox
	asked, ok, err := in.Outbox.AnswerAt(ctx, l.app.ID, turn, c)
	if !ok {
		return sayNotOnTurn, err
	}
	cut, err := in.Store.GetTurn(ctx, turn)
	if store.NotFound(err) {
		return sayMovedOn, nil
	}
	if err != nil {
		return "", err
	}
	_, person := c.By.Split()
	r := &routing{inbox: in, store: in.Store, app: l.app, agent: in.Agents.Get()[l.app.Agent], m: chat.Inbound{
		Address: asked.Address, ID: followup.ContinueID(turn), Kind: chat.Post, Sender: chat.Person{ID: person},
		Text: followup.ContinueText, Place: asked.Place, Public: asked.Public, Direct: asked.Direct, Main: asked.Main,
	}}
	refused, _, err := r.checkSender(ctx, command.Call{})
	if refused != "" || err != nil {
		return refusal(r.agent), err
	}
	if say := r.agent.Unavailable(); say != "" {
		return say, nil
	}
	if _, err := in.locate(ctx, l.app, &r.m); err != nil {
		return "", err
	}
	askToConnect, err := r.unpaid(ctx, in.Store.Queries)
	if err != nil {
		return "", err
	}
	err = in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		can, err := followup.CanContinue(ctx, tx.Queries, cut.ConversationID, r.agent, turn)
		if !can {
			say = sayMovedOn
			return err
		}
		say = ""
		if askToConnect != nil {
			return askToConnect(ctx, tx)
		}
		if r.m.SentAt, err = tx.NextMoment(ctx, cut.ConversationID); err != nil {
			return err
		}
		return in.Submit(ctx, tx, store.NewInput{
			Conversation: cut.ConversationID, Request: store.AnswerRequest{}, Message: r.m, Reason: route.ContinueButton,
		})
	})
	return say, err
}
