package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	"parley/internal/store"
	"parley/internal/surface"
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
	r.ID, r.Speaker, r.App, r.Where, r.Private = ask.NewID(), t.speaker(), t.row.App, t.last(), t.hold.held.Load()
	r.Starter, err = t.starter(ctx)
	var hopeless string
	if err == nil && r.Private {
		r.Where, err = t.privately(ctx)
	}
	if err == nil && r.Sort == event.Approval {
		hopeless, err = t.Asks.NoApprover(ctx, t.last().Sender, t.last().Thread, r.Private || t.inDM())
	}
	if err != nil {
		return outcome, t.hide(errNotAsked, err)
	}
	changed, stop := t.Store.Watch(t.row.ID)
	defer stop()
	err = t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := t.Asks.Open(ctx, tx, t.id, r); err != nil || hopeless == "" {
			return err
		}
		outcome, err = t.Asks.Settle(ctx, tx, r.ID, event.Decided{Outcome: event.Denied, Text: hopeless})
		return err
	})
	if err == nil && hopeless == "" {
		outcome, err = t.await(ctx, r, changed)
	}
	return outcome, t.hide(errNotAsked, err)
}

func (t *turn) await(ctx context.Context, r ask.Request, changed <-chan struct{}) (outcome event.Decided, err error) {
	var ladder []policy.Step
	if r.Sort == event.Approval && !r.Private && !t.inDM() {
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
			t.escalate(ctx, r, ladder[0])
			ladder = ladder[1:]
		case <-deadline:
			waiting, otherwise = false, event.Expired
		case <-ctx.Done():
			waiting = false
		}
	}
	err = t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		outcome, err = t.Asks.Settle(ctx, tx, r.ID, event.Decided{Outcome: otherwise})
		return err
	})
	return outcome, err
}

// escalate tells a step's people, and the thread that it has.
func (t *turn) escalate(ctx context.Context, r ask.Request, step policy.Step) {
	text := fmt.Sprintf("An approval for %s has waited for %s.", t.agent.Handle, spell(step.After))
	var link string
	if linker, ok := t.surface.(surface.Linker); ok {
		link = linker.Link(t.last().Thread, t.row.Place)
	}
	text += " " + cmp.Or(link, "Its id is "+r.ID+".")
	type place struct {
		app chat.AppID
		chat.Inbound
	}
	reached := map[string]place{}
	for _, name := range step.Notify {
		target := surface.Target{Person: name}
		if strings.HasPrefix(name, "#") {
			target = surface.Target{Channel: name}
		}
		if app, to, err := t.locate(ctx, target); err == nil {
			reached[name] = place{app.ID, to}
		} else if ctx.Err() == nil {
			t.log.Warn("cannot escalate an approval", "to", name, "err", err)
		}
	}
	line := fmt.Sprintf("%s has waited %s for a decision.", r.Tool, spell(step.After))
	if told := slices.DeleteFunc(slices.Clone(step.Notify), func(name string) bool { _, ok := reached[name]; return !ok }); len(told) > 0 {
		line += " Told " + strings.Join(told, ", ") + "."
	}
	if t.last().Public {
		line = fmt.Sprintf("An approval has waited %s for a decision.", spell(step.After))
	}
	err := t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		row, err := tx.GetAsk(ctx, r.ID)
		if err != nil || row.Outcome.Valid {
			return err
		}
		for _, to := range reached {
			err = errors.Join(err, t.Outbox.Message(ctx, tx.Tx, to.app, to.Inbound, text))
		}
		_, appendErr := tx.Append(ctx, "", event.Reply{Text: line})
		return errors.Join(err, appendErr, t.Outbox.Notice(ctx, tx.Tx, t.row.App, t.last(), line))
	})
	if err != nil {
		t.log.Error("cannot escalate an approval", "err", err)
	}
}

// spell leaves out a duration's empty units.
func spell(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// starter is who began the thread, as far as the surface says or the agent was given its root.
func (t *turn) starter(ctx context.Context) (chat.Identity, error) {
	if m := t.last(); m.RootAuthor != "" {
		return m.RootAuthor.On(t.row.Surface), nil
	}
	messages, err := t.Store.Said(ctx, t.row.ID)
	if i := slices.IndexFunc(messages, func(m store.Inbound) bool { return m.V.Root }); i >= 0 {
		return messages[i].V.Sender.ID.On(t.row.Surface), err
	}
	return "", err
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
	if t.rule(w.Tool, policy.Allow).Action == policy.Allow {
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
		if rule := t.rule(tools.Ask.Name, policy.Allow); rule.Action == policy.Deny {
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
