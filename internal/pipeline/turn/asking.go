package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/gateway/tools"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/ask"
	"parley/internal/runtime"
)

// waits counts what a turn is waiting for that is not the agent. That time is not the agent's silence.
type waits struct {
	all, asks, approvals atomic.Int32
	// ended is rung when one ends.
	ended chan struct{}
}

func (t *turn) busy() (done func()) {
	t.waits.all.Add(1)
	return func() {
		async.Notify(t.waits.ended)
		t.waits.all.Add(-1)
	}
}

// maxAsks is how many things a turn may have open at once.
const maxAsks = 10

// approve puts a call to people.
func (t *turn) approve(ctx context.Context, c call, sort event.Sort, rule policy.Rule) (event.Decided, error) {
	t.waits.approvals.Add(1)
	defer t.waits.approvals.Add(-1)
	messages, err := t.Store.Said(ctx, t.row.ID)
	if err != nil {
		return event.Decided{}, t.hide(errNotAsked, err)
	}
	var said []string
	for _, m := range messages {
		said = append(said, m.V.Text)
		for _, named := range m.V.Mentions {
			said = append(said, string(named))
		}
	}
	object := t.masker.MaskJSON(c.arguments)
	r := ask.Request{Object: object, Asked: event.Asked{
		Sort: sort, Tool: c.tool, Text: chat.Clip(chat.Visible(firstParagraph(c.does)), 400), Reason: rule.Reason,
		Arguments: ask.Arguments(object, c.schema, rule.Marks, said), Deadline: time.Now().Add(cmp.Or(rule.Deadline, policy.Deadline)),
	}}
	if r.Editable = c.schema != nil && !rule.Fixed && len(c.schema.Of(object).Fields) > 0; r.Editable {
		r.Form = c.schema.String()
	}
	if rule.Confirm {
		r.Confirm = c.tool
	}
	return t.put(ctx, r)
}

func firstParagraph(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n")
	return strings.Join(strings.Fields(first), " ")
}

var errNotAsked = errors.New("nobody could be asked, so nothing was done")

// question puts one to people. fields, unless it is empty, is the JSON Schema of its form.
func (t *turn) question(ctx context.Context, q runtime.Question, fields string) (event.Decided, error) {
	r := ask.Request{Asked: event.Asked{Sort: event.Question, Text: chat.Clip(t.masker.Mask(q.Text), 2800), Deadline: time.Now().Add(policy.Deadline)}}
	for _, c := range q.Choices[:min(len(q.Choices), 10)] {
		r.Choices = append(r.Choices, cmp.Or(chat.Clip(chat.Visible(t.masker.Mask(c)), 75), "?"))
	}
	if q.Several {
		fields = form.SeveralOf(r.Choices)
	}
	if fields != "" && fields != "{}" && fields != "null" {
		schema, err := form.Read(fields)
		if err != nil {
			return event.Decided{}, fmt.Errorf("fields is not a JSON Schema: %w", err)
		}
		if n := len(schema.Of("").Fields); n == 0 || n < len(schema.Root().Names()) {
			return event.Decided{}, errors.New("a form takes 1 to 20 properties, each text, a number, a boolean, an enum, or a list of texts or of an enum")
		}
		r.Typed, r.Form, r.Choices = true, fields, nil
	}
	return t.put(ctx, r)
}

// put stores an ask, and waits for its outcome.
func (t *turn) put(ctx context.Context, r ask.Request) (outcome event.Decided, err error) {
	defer t.busy()()
	defer t.waits.asks.Add(-1)
	if t.waits.asks.Add(1) > maxAsks {
		return outcome, fmt.Errorf("%d things are waiting for people already", maxAsks)
	}
	changed, stop := t.Store.Watch(t.row.ID)
	defer stop()
	r.ID = ask.NewID()
	denied, err := t.audience.Ask(ctx, r)
	if err == nil && denied != nil {
		return *denied, nil
	}
	if err == nil {
		outcome, err = t.await(ctx, r, changed)
	}
	return outcome, t.hide(errNotAsked, err)
}

func (t *turn) await(ctx context.Context, r ask.Request, changed <-chan struct{}) (outcome event.Decided, err error) {
	var ladder []policy.Step
	if r.Sort == event.Approval && !t.audience.SpeakerOnly() {
		ladder = t.agent.Escalate
	}
	began, deadline, otherwise := time.Now(), time.After(time.Until(r.Deadline)), event.Withdrawn
	for waiting := true; waiting; {
		var rung <-chan time.Time
		if len(ladder) > 0 {
			rung = time.After(time.Until(began.Add(ladder[0].After)))
		}
		select {
		case <-changed:
			row, err := t.Store.GetAsk(ctx, r.ID)
			waiting = err == nil && !row.Outcome.Valid
		case <-rung:
			if err := t.audience.Escalate(ctx, r.Asked, t.agent.Handle, ladder[0]); err != nil {
				t.log.Error("cannot escalate an approval", "err", err)
			}
			ladder = ladder[1:]
		case <-deadline:
			waiting, otherwise = false, event.Expired
		case <-ctx.Done():
			waiting = false
		}
	}
	return t.audience.Settle(ctx, r.ID, otherwise)
}

// aside runs what may wait for a person, so that the turn goes on reading the agent's events.
func (t *turn) aside(f func(context.Context)) {
	t.asides.Go(func() {
		defer t.busy()()
		if err := panics.Run(func() { f(t.ctx) }); err != nil {
			t.crashed(err)
		}
	})
}

// permit decides a call of one of the runtime's own tools.
func (t *turn) permit(w runtime.Wants) {
	if t.guard.Rule(w.Tool, policy.Allow).Action == policy.Allow {
		w.Answer(nil)
		return
	}
	t.aside(func(ctx context.Context) {
		_, _, err := t.clear(ctx, call{tool: w.Tool, does: builtIn[w.Tool], arguments: w.Arguments, usual: policy.Allow, marks: builtInMarks})
		w.Answer(err)
	})
}

var (
	builtIn = map[string]string{
		event.Shell: "Runs a command in the sandbox.", event.Edit: "Changes files in the sandbox.",
		event.Read: "Reads files in the sandbox.", event.Fetch: "Fetches a page from a host that the agent may reach.",
	}
	builtInMarks = map[string]event.Mark{"url": event.Host}
)

// relay puts the runtime's own questions to people, one after another.
func (t *turn) relay(a runtime.Asks) {
	t.aside(func(ctx context.Context) {
		if rule := t.guard.Rule(tools.Ask.Name, policy.Allow); rule.Action == policy.Deny {
			a.Answer(nil, denied(rule))
			return
		}
		var answers [][]string
		for _, q := range a.Questions {
			outcome, err := t.question(ctx, q, "")
			if err == nil && outcome.Outcome != event.Replied {
				err = errors.New("nobody answered")
			}
			if err != nil {
				a.Answer(nil, err)
				return
			}
			if answers = append(answers, []string{outcome.Text}); q.Several {
				answers[len(answers)-1] = form.Chosen(outcome.Text)
			}
		}
		a.Answer(answers, nil)
	})
}
