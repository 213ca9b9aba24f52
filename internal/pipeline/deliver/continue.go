package deliver

import (
	"context"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// continueRef and a turn's id make up the Ref of its Continue button.
const continueRef = "continue:"

// ParseContinue reads a button's Ref.
func ParseContinue(ref string) (turn chat.TurnID, ok bool) {
	id, ok := strings.CutPrefix(ref, continueRef)
	return chat.TurnID(store.Text(id)), ok
}

// sequel is what stands after the words of a turn that was cut short.
type sequel struct {
	// open is set while the turn can be continued with its button.
	open bool
	// by names who pressed that, if anyone has.
	by string
}

// readSequel is for a turn that has ended.
func (a *answer) readSequel(ctx context.Context) error {
	a.sequel = sequel{}
	if a.limits.Forms == chat.NoButtons || !a.sum.End.Ending.Continuable() {
		return nil
	}
	pressed, err := a.store.GetInput(ctx, a.conversation, followup.ContinueID(a.turn))
	if err == nil {
		a.sequel.by = pressed.Message.V.Sender.Shown()
		return nil
	}
	if !store.NotFound(err) {
		return err
	}
	a.sequel.open, err = followup.CanContinue(ctx, a.store.Queries, a.conversation, a.agent, a.turn)
	if store.NotFound(err) {
		// The conversation has been erased.
		return nil
	}
	return err
}

// endingWords is how the turn ended, and what has become of it or can.
func (a *answer) endingWords() string {
	say := a.sum.End.Say
	cause, advises := strings.CutSuffix(say, event.SayContinue)
	switch {
	case a.sequel.by != "":
		return cause + "Continued by " + chat.Clip(oneLine(a.sequel.by), 80) + "."
	case advises && a.limits.NeedsMention:
		return say + " A comment must mention the agent."
	default:
		return say
	}
}

func (a *answer) buttons() []chat.Button {
	if !a.sequel.open {
		return nil
	}
	return []chat.Button{{Ref: continueRef + string(a.turn), Label: "Continue", Tone: chat.Primary}}
}

// WithdrawContinue takes a turn's Continue button away, after its answer is out and before the next one.
func (o *Outbox) WithdrawContinue(
	ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, turn chat.TurnID,
) error {
	d := store.AddDeliveryParams{App: app, Kind: store.DeliverWithdrawal, TurnID: turn, Lane: answerLane}
	return o.add(ctx, tx, m, d)
}

// redrawEnding edits the last message of a finished answer. It posts nothing, whatever has become of that message.
func (o *Outbox) redrawEnding(ctx context.Context, a *app, turn chat.TurnID) error {
	d, err := o.store.TurnDelivery(ctx, turn)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	posts, err := o.store.ListPosts(ctx, d.ID)
	if err != nil {
		return err
	}
	// The wrapper hides the surface's StatusIndicator, since the status line is the next turn's.
	ans, err := o.follow(ctx, a, struct{ surface.Surface }{a.Surface}, d, true)
	if err != nil {
		return err
	}
	defer ans.unwatch()
	want, err := ans.wanted(ctx)
	last := len(want.views) - 1
	if err != nil || last < 0 || last >= len(posts) {
		return err
	}
	w := o.newWriter(a, d)
	w.parts = []part{{id: posts[last]}}
	w.editsOnly = true
	// A finished answer stays, whatever has become of its question.
	w.delivery.Kind = store.DeliverWithdrawal
	return w.run(ctx, notice{want.views[last]})
}

// AnswerAt finds the message that a turn answered. ok is false unless the click was on that answer.
func (o *Outbox) AnswerAt(
	ctx context.Context, app chat.AppID, turn chat.TurnID, c chat.Click,
) (asked chat.Inbound, ok bool, _ error) {
	d, err := o.store.TurnDelivery(ctx, turn)
	if store.NotFound(err) {
		return asked, false, nil
	}
	if err != nil {
		return asked, false, err
	}
	o.awaitPost(ctx, d.ID)
	ok, err = isPostOf(ctx, o.store.Queries, d.ID, app, c.In.Thread.Channel, c.Message)
	return d.Message.V, ok, err
}
