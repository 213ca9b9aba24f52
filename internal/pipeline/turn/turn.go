package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/route"
	"parley/internal/lib/metrics"
	"parley/internal/lib/panics"
	"parley/internal/lib/secret"
	"parley/internal/people/login"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/meter"
	"parley/internal/pipeline/turn/tool"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
)

// turn is one run of the agent. The conversation's loop uses only asked, inputs, done, end, ending, offer, offered and state.
type turn struct {
	*conversation
	// agent is the conversation's, as far as this thread may have it.
	agent    agent.Agent
	id       chat.TurnID
	firstSeq int64
	log      *slog.Logger
	inputs   []store.Input
	asked    route.Running
	// interrupts is set when one of the messages interrupted the turn before.
	interrupts bool

	ctx     context.Context
	cancel  context.CancelCauseFunc
	offers  chan store.Input
	offered []string
	// done gives nil once the ending is stored.
	done chan error

	// reconfigured is closed once the configuration has changed. spare is what to start ahead after the turn, if anything.
	reconfigured <-chan struct{}
	spare        string
	// steered is offers, or nil once the agent takes no more.
	steered <-chan store.Input
	// setupFailure is the output of a setup script that failed in this turn.
	setupFailure string
	// unread holds the steers that the agent has not had yet, oldest first.
	unread []store.Input
	// unconnected names the personal connections that the speaker lacks.
	unconnected []string
	// masker is for other goroutines than the turn's.
	masker    *secret.Masker
	audience  *audience.Audience
	spec      turnspec.Spec
	guard     *turnspec.Guard
	waits     *approval.Waits
	approvals *approval.Approvals
	asides    sync.WaitGroup
	tools     *tool.Toolbox
	journal   *journal.Journal
	payer     login.Payer
	meter     *meter.Meter
}

// maxSteers bounds the messages on their way into a turn. Any more wait for the next.
const maxSteers = 32

// start stores a new turn for the given messages, and runs it.
func (c *conversation) start(ctx context.Context, inputs []store.Input) error {
	if c.row.OneShot {
		// A message that follows a trigger's failed run is about the same tree, which may be a fork's.
		first, err := c.Store.FirstMessage(ctx, c.row.ID)
		if err != nil {
			return err
		}
		inputs[len(inputs)-1].Message.V.Work = first.V.Work
	}
	last := inputs[len(inputs)-1].Message.V
	if c.sign = ""; c.worker == nil {
		c.agent = c.latest
	}
	t := &turn{
		conversation: c, agent: c.agent, id: chat.TurnID(store.NewID()), asked: route.Running{Speaker: last.Sender.ID, AskedAt: last.SentAt, PerPerson: c.agent.PerPerson},
		inputs: inputs, reconfigured: c.latestUntil,
		offers: make(chan store.Input, maxSteers), done: make(chan error, 1),
	}
	t.log, t.steered = c.log.With("turn", t.id), t.offers
	t.audience = c.Outlets.For(audience.Turn{ID: t.id, Conversation: c.row, Claim: c.claim, Surface: c.surface, Message: last, Log: t.log})
	t.waits = approval.NewWaits()
	t.journal = journal.New(c.claim, t.audience, t.id, c.Masker)

	err := c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) (err error) {
		if t.firstSeq, err = tx.Append(ctx, t.id, event.TurnStarted{Speaker: last.Sender}); err != nil {
			return err
		}
		for _, in := range inputs {
			t.interrupts = t.interrupts || in.ID == c.interrupter
			if _, err := tx.Append(ctx, t.id, messageEvent(in.Message.V)); err != nil {
				return err
			}
			if err := tx.SetInput(ctx, in.ID, store.InputTaken, t.id); err != nil {
				return err
			}
		}
		err = tx.AddTurn(ctx, store.AddTurnParams{
			ID: t.id, ConversationID: c.row.ID, FirstSeq: t.firstSeq, Speaker: store.AsJSON(last.Sender), StartedAt: store.Now(),
		})
		if err := cmp.Or(err, tx.SetState(ctx, c.row.ID, store.Warm)); err != nil {
			return err
		}
		return t.audience.Begin(ctx, tx, t.agent.HoldAlways)
	})
	if err != nil {
		return fmt.Errorf("start turn: %w", err)
	}

	metrics.QueueWait.WithLabelValues(string(t.agent.ID)).Observe(time.Since(inputs[0].SentAt.Time).Seconds())
	ctx, t.cancel = context.WithCancelCause(ctx)
	t.ctx = ctx
	c.running = t
	go func() {
		t.done <- panics.Catch(func() error { return t.run(ctx) })
	}()
	return nil
}

func (t *turn) last() chat.Inbound { return t.inputs[len(t.inputs)-1].Message.V }

func messageEvent(m chat.Inbound) event.Message {
	return event.Message{ID: m.ID, Sender: m.Sender, Text: m.Text}
}

// end cuts the turn short. The first reason given is the one that people read.
func (t *turn) end(how ending) { t.cancel(how) }

// ending reports whether the turn is over, or about to be.
func (t *turn) ending() bool { return t.ctx.Err() != nil }

// state is what decides how a message meets it.
func (t *turn) state() route.Running {
	s := t.asked
	s.Approving, s.Held = t.waits.Approving(), t.audience.Held()
	return s
}

// offer passes a waiting message to the turn. If the turn does not take it, it gets the next.
func (t *turn) offer(in store.Input) {
	select {
	case t.offers <- in:
		t.offered = append(t.offered, in.ID)
	default:
	}
}

func (t *turn) run(ctx context.Context) error {
	how, err := t.workOrFail(ctx)
	how = t.explainOverrun(how)
	t.end(how)
	t.asides.Wait()
	if t.audience.Private() {
		t.dismiss()
	}
	if err != nil {
		t.log.Error("turn failed", "err", err)
	}
	t.clearFiles(t.id)
	if t.payer.Kind == login.Plan {
		// Its login is open for as long as the worker runs, and another thread may be waiting for it.
		defer t.dismiss()
	}
	if u, called := t.used(); called || how == endAnswered {
		t.journal.Queue(u)
	}
	err = t.journal.Finish(ctx, func(ctx context.Context, tx store.Owned) error {
		// Steers that the agent never had wait for the next turn.
		for _, in := range t.unread {
			if err := tx.SetInput(ctx, in.ID, store.InputWaiting, ""); err != nil {
				return err
			}
		}
		t.countEnding(tx, how)
		return errors.Join(t.notePayer(ctx, tx, how), t.audience.End(ctx, tx, event.TurnEnded(how)))
	})
	if err != nil {
		return fmt.Errorf("end turn %s: %w", t.id, err)
	}
	t.log.Info("turn ended", "agent", t.agent.ID, "ending", how.Ending)
	if t.spare != "" && how == endAnswered {
		t.prepareSpare()
	}
	return nil
}

// work runs the agent. It always returns an ending, and with a failure the cause for the log.
func (t *turn) work(ctx context.Context) (ending, error) {
	var empty bool
	request := turnspec.Request{ID: t.id, Conversation: t.row, Surface: t.surface, Agent: t.agent, Inputs: t.inputs}
	spec, err := t.Specs.Resolve(ctx, request, t.audience)
	if errors.Is(err, turnspec.ErrOpenedToOutsiders) {
		err = endOpenedUp
	}
	if err == nil {
		t.spec, t.guard = spec, t.Specs.Guard(spec)
		t.agent, t.payer, t.unconnected = spec.Agent, spec.Payer, spec.Unconnected
		t.meter = meter.New(meter.Options{
			Turn: meteredTurn{t}, Spec: spec, Guard: t.guard, Store: t.Store.Queries, Claim: t.claim, Prices: t.Prices, Log: t.log,
		})
		t.approvals = approval.New(approval.Options{
			Turn: ctx, Spec: spec, Guard: t.guard, Waits: t.waits, Store: t.Store, Masker: t.journal.Masker, Log: t.log,
		})
		t.tools = tool.New(tool.Env{
			Spec: spec, Guard: t.guard, Approvals: t.approvals, Workspace: t.workspace,
			Store: t.Store, Masker: t.Masker, TurnMasker: t.journal.Masker, Log: t.log,
		})
		empty, err = t.openTree(ctx)
	}
	if err == nil && spec.RepoLeftOut {
		err = t.tellOnce(ctx, "repository left out", sayRepositoryLeftOut)
	}
	if missing, ok := errors.AsType[*login.Missing](err); ok {
		return failed(missing.Say), nil
	} else if err != nil {
		return unlessCut(ctx, endBroken, err)
	}
	wanted := launch{t.payer.ID, spec.Model, spec.Connections()}
	cold := t.worker == nil || !t.worker.Alive() || t.launchedFor != wanted || t.missingServers > 0 && t.offerTools(ctx)
	if cold {
		if err := t.launch(ctx, wanted, spec.Servers, empty); err != nil {
			return unlessCut(ctx, endNoStart, err)
		}
	}
	t.journal.Hide(t.worker.Token, t.payer.APIKey)
	t.masker = t.journal.Masker()
	prompt, err := t.compose(ctx, cold)
	if err == nil && t.payer.Kind == login.Plan {
		// No gateway will see its first call.
		err = t.journal.MarkReached(ctx)
	}
	if err != nil || ctx.Err() != nil {
		return unlessCut(ctx, endBroken, err)
	}

	defer t.worker.Grant(t.grant(ctx))()
	return t.converse(ctx, prompt)
}

// unlessCut returns the reason that the turn was cut short if it was, since err then only follows from that.
// Otherwise it returns the ending that err names, or else how.
func unlessCut(ctx context.Context, how ending, err error) (ending, error) {
	if ctx.Err() == nil {
		errors.As(err, &how)
		return how, err
	}
	if cause, ok := errors.AsType[ending](context.Cause(ctx)); ok {
		return cause, nil
	}
	return endShutdown, nil
}
