// Package turn runs one turn: it gives a spec's messages to the agent, and records what the agent does.
//
// run.go has the steps in order, and parts.go makes the parts that they call. Each folder below is a part with one
// job, and none of them imports this package.
package turn

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/route"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/lib/metrics"
	"parley/internal/lib/panics"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/turn/control"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/session"
	"parley/internal/pipeline/turn/steer"
	"parley/internal/pipeline/turnspec"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
	"parley/internal/workspace/environment"
)

// Starter starts a node's turns. It has what they all share.
type Starter struct {
	Store        *store.Store
	Specs        *turnspec.Resolver
	Outlets      *audience.Outlets
	Agents       *live.Value[agent.Set]
	Logins       *login.Manager
	Accounts     account.Registry
	Files        *files.Manager
	Environments *environment.Manager
	Mirrors      *git.Mirrors
	Prices       *live.Value[usage.Prices]
	Masker       *secret.Masker
}

// Order is what a conversation hands a turn.
type Order struct {
	Request turnspec.Request
	Claim   *store.Claim
	// Session belongs to the turn until it is done.
	Session *session.Session
	// Interrupts is true if one of the messages interrupted the turn before.
	Interrupts bool
	// Reconfigured is closed once the configuration that the turn began with has changed.
	Reconfigured <-chan struct{}
	Log          *slog.Logger
}

// Turn is a running turn as its conversation's loop sees it. The work itself is done by a run, on another goroutine.
type Turn struct {
	request  turnspec.Request
	audience *audience.Audience
	control  *control.Turn
	line     *steer.Line
	done     chan error
}

// Start stores a new turn, and runs it until it ends or ctx does.
func (s *Starter) Start(ctx context.Context, order Order) (*Turn, error) {
	request := order.Request
	order.Log = order.Log.With("turn", request.ID)
	t := &Turn{
		request: request,
		audience: s.Outlets.For(audience.Turn{
			ID: request.ID, Conversation: request.Conversation, Claim: order.Claim,
			Surface: request.Surface, Message: request.Message(), Log: order.Log,
			OnPrivate: func() { order.Session.Visitors().Bar(visit.ErrPrivate) },
		}),
		line: steer.NewLine(),
		done: make(chan error, 1),
	}
	var firstSeq int64
	err := order.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) (err error) {
		firstSeq, err = t.store(ctx, tx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("start turn: %w", err)
	}
	if t.audience.Held() {
		order.Session.Visitors().Bar(visit.ErrHeld)
	}
	waited := time.Since(request.Inputs[0].SentAt.Time)
	metrics.QueueWait.WithLabelValues(string(request.Agent.ID)).Observe(waited.Seconds())

	t.control = control.New(ctx, order.Log)
	r := &run{starter: s, basics: basics{
		Order: order, firstSeq: firstSeq, audience: t.audience, control: t.control, line: t.line,
		journal: journal.New(order.Claim, t.audience, request.ID, s.Masker),
	}}
	go func() {
		t.done <- panics.Catch(func() error { return r.run(t.control.Context()) })
	}()
	return t, nil
}

// store adds the turn with its messages, and returns the number of its first event.
func (t *Turn) store(ctx context.Context, tx store.Owned) (firstSeq int64, err error) {
	id, speaker := t.request.ID, t.request.Message().Sender
	if firstSeq, err = t.audience.Record(ctx, tx, event.TurnStarted{Speaker: speaker}); err != nil {
		return 0, err
	}
	for _, input := range t.request.Inputs {
		if _, err := t.audience.Record(ctx, tx, journal.MessageEvent(input.Message.V)); err != nil {
			return 0, err
		}
		if err := tx.SetInput(ctx, input.ID, store.InputTaken, id); err != nil {
			return 0, err
		}
	}
	err = tx.AddTurn(ctx, store.AddTurnParams{
		ID: id, ConversationID: tx.ID, FirstSeq: firstSeq, Speaker: store.AsJSON(speaker), StartedAt: store.Now(),
	})
	if err != nil {
		return 0, err
	}
	if err := tx.SetState(ctx, tx.ID, store.Warm); err != nil {
		return 0, err
	}
	return firstSeq, t.audience.Begin(ctx, tx, t.request.Agent.HoldAlways)
}

// Request is what the turn was started for.
func (t *Turn) Request() turnspec.Request { return t.request }

// End cuts the turn short. The first reason given is the one that people read.
func (t *Turn) End(how ending.Ending) { t.control.End(how) }

// IsEnding reports whether the turn is over, or about to be.
func (t *Turn) IsEnding() bool { return t.control.IsEnding() }

// Done gives nil once the turn's ending is stored, or else why it could not be.
func (t *Turn) Done() <-chan error { return t.done }

// State is what decides how a new message meets the turn.
func (t *Turn) State() route.Running {
	m := t.request.Message()
	return route.Running{
		Speaker: m.Sender.ID, AskedAt: m.SentAt, PerPerson: t.request.Agent.PerPerson,
		Approving: t.control.Waits.Approving(), Held: t.audience.Held(),
	}
}

// TakeReply records a message that has answered the turn's question.
func (t *Turn) TakeReply(ctx context.Context, tx store.Owned, input store.Input) error {
	if err := t.audience.RecordReply(ctx, tx, journal.MessageEvent(input.Message.V)); err != nil {
		return err
	}
	return tx.SetInput(ctx, input.ID, store.InputTaken, t.request.ID)
}

// Steer offers the turn a waiting message. If the turn does not take it, the message gets the next turn.
func (t *Turn) Steer(input store.Input) { t.line.Offer(input) }

// Offered lists the ids of the messages that are on their way into the turn.
func (t *Turn) Offered() []string { return t.line.Offered() }

// Edit has the agent told, before it answers, that one of the turn's messages now reads as m. It reports false if the
// turn is past that.
func (t *Turn) Edit(m chat.Inbound) bool { return !t.IsEnding() && t.line.Edit(m) }
