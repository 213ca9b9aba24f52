package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/pipeline/ask"
	"parley/internal/runtime"
)

const (
	// maxOpen is how many asks a turn may have open at once.
	maxOpen = 10

	// These fit a question into one message with buttons, on every surface.
	maxQuestion, maxChoices, maxChoice = 2800, 10, 75
)

// Question puts one to people, and waits for the answer. fields, unless it is empty, is the JSON Schema of its form.
func (a *Approvals) Question(ctx context.Context, q runtime.Question, fields string) (event.Decided, error) {
	masker := a.o.Masker()
	r := ask.Request{Asked: event.Asked{
		Sort:     event.Question,
		Text:     chat.Clip(masker.Mask(q.Text), maxQuestion),
		Deadline: time.Now().Add(policy.Deadline),
	}}
	for _, choice := range q.Choices[:min(len(q.Choices), maxChoices)] {
		r.Choices = append(r.Choices, cmp.Or(chat.Clip(chat.Visible(masker.Mask(choice)), maxChoice), "?"))
	}
	if q.Several {
		fields = form.SeveralOf(r.Choices)
	}
	if fields != "" && fields != "{}" && fields != "null" {
		if err := checkForm(fields); err != nil {
			return event.Decided{}, err
		}
		r.Typed = true
		r.Form = fields
		r.Choices = nil
	}
	return a.put(ctx, r)
}

func checkForm(fields string) error {
	schema, err := form.Read(fields)
	if err != nil {
		return fmt.Errorf("fields is not a JSON Schema: %w", err)
	}
	if n := len(schema.Of("").Fields); n == 0 || n < len(schema.Root().Names()) {
		return errors.New("a form takes 1 to 20 properties, " +
			"each text, a number, a boolean, an enum, or a list of texts or of an enum")
	}
	return nil
}

// put opens an ask, and waits for its outcome.
func (a *Approvals) put(ctx context.Context, r ask.Request) (event.Decided, error) {
	defer a.o.Waits.Begin()()
	defer a.o.Waits.asks.Add(-1)
	if a.o.Waits.asks.Add(1) > maxOpen {
		return event.Decided{}, fmt.Errorf("%d things are waiting for people already", maxOpen)
	}
	changed, stop := a.o.Store.Watch(a.o.Spec.Conversation.ID)
	defer stop()
	r.ID = ask.NewID()
	var ladder []policy.Escalation
	if r.Sort == event.Approval && !a.o.Spec.Audience.SpeakerOnly() {
		ladder = a.o.Spec.Agent.Escalate
	}
	denied, err := a.o.Spec.Audience.Ask(ctx, r)
	if err != nil {
		return event.Decided{}, a.notAsked(err)
	}
	if denied != nil {
		return *denied, nil
	}
	otherwise := a.await(ctx, r.Asked, ladder, changed)
	outcome, err := a.o.Spec.Audience.Settle(ctx, r.ID, otherwise)
	if err != nil {
		return outcome, a.notAsked(err)
	}
	return outcome, nil
}

// await returns when the ask is decided or over, with the outcome that it is to get if nobody has decided.
func (a *Approvals) await(
	ctx context.Context, asked event.Asked, ladder []policy.Escalation, changed <-chan struct{},
) event.Outcome {
	began, deadline := time.Now(), time.After(time.Until(asked.Deadline))
	for {
		var nextStep <-chan time.Time
		if len(ladder) > 0 {
			nextStep = time.After(time.Until(began.Add(ladder[0].After)))
		}
		select {
		case <-changed:
			if row, err := a.o.Store.GetAsk(ctx, asked.ID); err != nil || row.Outcome.Valid {
				return event.Withdrawn
			}
		case <-nextStep:
			if err := a.o.Spec.Audience.Escalate(ctx, asked, a.o.Spec.Agent.Handle, ladder[0]); err != nil {
				a.o.Log.Error("cannot escalate an approval", "err", err)
			}
			ladder = ladder[1:]
		case <-deadline:
			return event.Expired
		case <-ctx.Done():
			return event.Withdrawn
		}
	}
}

func (a *Approvals) notAsked(cause error) error {
	return a.Conceal("nobody could be asked, so nothing was done", cause)
}

// Conceal logs a cause, which may name hosts and paths, and returns what the agent is told in its place.
func (a *Approvals) Conceal(told string, cause error) error {
	if a.o.Turn.Err() == nil {
		a.o.Log.Error(told, "err", cause)
	}
	return errors.New(told)
}
