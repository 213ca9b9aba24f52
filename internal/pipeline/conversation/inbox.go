package conversation

import (
	"context"
	"fmt"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/pipeline/phase"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/store"
)

// readInbox acts on the open inputs, oldest first, and returns what the reading has come to.
func (c *conversation) readInbox(ctx context.Context) (pass phase.Pass, err error) {
	open, err := c.openInputs(ctx)
	if err != nil {
		return pass, err
	}
	// An erasure waits for nothing.
	if i := slices.IndexFunc(open, func(in store.Input) bool { return in.Kind == store.InputErase }); i >= 0 {
		open = open[i:]
	}
	for len(open) > 0 {
		in := open[0]
		action, err := c.decide(ctx, pass, in)
		if err != nil || action.Do == phase.StopReading {
			return pass, err
		}
		if action.Do == phase.Admit {
			var started int
			if started, action, err = c.admit(ctx, pass, open); err != nil {
				return pass, err
			}
			if started > 0 {
				pass.StartedTurn = true
				open = open[started:]
				continue
			}
		}
		if err := c.carryOut(ctx, action, in, pass); err != nil {
			return pass, err
		}
		pass = pass.After(in, action)
		open = open[1:]
	}
	return pass, nil
}

// decide gathers the facts that need the database, and asks package phase.
func (c *conversation) decide(ctx context.Context, pass phase.Pass, in store.Input) (phase.Action, error) {
	var outdated bool
	if m := in.Message.V; m.IsPullNews() {
		var err error
		if outdated, err = c.services.Pulls.Outdated(ctx, m); err != nil {
			return phase.Action{}, err
		}
	} else if in.Kind == store.InputMessage {
		if unwanted, err := c.services.Children.Unwanted(ctx, m); unwanted || err != nil {
			return phase.Action{Do: phase.Decline}, err
		}
		if cancelled, err := c.isCancelled(ctx, m); cancelled || err != nil {
			return phase.Action{Do: phase.Decline}, err
		}
		if taken, err := c.answerQuestion(ctx, in); taken || err != nil {
			return phase.Action{Do: phase.Skip}, err
		}
		if refusal, err := c.refusal(ctx, in); refusal != "" || err != nil {
			return phase.Action{Do: phase.Decline, Say: refusal}, err
		}
	}
	childrenAtWork, err := c.meetChildren(ctx, in)
	if err != nil {
		return phase.Action{}, err
	}
	state := phase.State{
		Phase: c.phase, Pass: pass, Draining: c.node.isDraining(), HandsOver: c.node.handsOver(),
		OnMessage: c.config.running.OnMessage.On(c.surfaceLimits()), Outdated: outdated, Children: childrenAtWork,
	}
	if err := c.meetReminder(ctx, in, &state); err != nil {
		return phase.Action{}, err
	}
	if err := c.meetRuns(ctx, in, &state); err != nil {
		return phase.Action{}, err
	}
	if c.turn == nil {
		return phase.Decide(state, in), nil
	}
	state.Turn = c.runningTurn()
	mayJoinAnothersTurn := in.Kind == store.InputMessage && state.OnMessage == route.Steer &&
		in.Message.V.Sender.ID != state.Turn.Speaker
	if mayJoinAnothersTurn {
		if state.Turn.Personal, err = c.turnIsPersonal(ctx); err != nil {
			return phase.Action{}, err
		}
	}
	if c.turn.IsEnding() {
		state.Phase = phase.Ending
	}
	return phase.Decide(state, in), nil
}

// runningTurn leaves out Personal, which takes a query.
func (c *conversation) runningTurn() phase.Turn {
	request := c.turn.Request()
	return phase.Turn{
		ID: request.ID, Running: c.turn.State(), Via: request.Message().Via,
		Offered: c.turn.Offered(), Interrupter: c.interrupter, FollowUp: request.Message().IsFollowUp(),
		Scheduled: request.Message().Scheduled,
	}
}

func (c *conversation) surfaceLimits() chat.Limits {
	if c.config.surface == nil {
		return chat.Limits{Steers: true}
	}
	return c.config.surface.Limits()
}

// turnIsPersonal reports whether the running turn has, or may get, its speaker's files or connections.
func (c *conversation) turnIsPersonal(ctx context.Context) (bool, error) {
	request := c.turn.Request()
	kept, err := c.services.Store.ListFiles(ctx, c.row.ID, request.Message().Sender.ID, store.Now())
	sent := slices.ContainsFunc(request.Inputs, func(in store.Input) bool { return len(in.Message.V.Files) > 0 })
	connects := slices.ContainsFunc(request.Agent.Servers, func(s connector.Server) bool { return s.Personal != "" })
	return len(kept) > 0 || sent || connects, err
}

// carryOut does what package phase has decided.
func (c *conversation) carryOut(ctx context.Context, action phase.Action, in store.Input, pass phase.Pass) error {
	switch action.Do {
	case phase.Skip:
		return nil
	case phase.Wait:
		return c.reply(ctx, in, store.InputWaiting, action.Say)
	case phase.Acknowledge:
		return c.reply(ctx, in, store.InputTaken, action.Say)
	case phase.Complete:
		return c.completeWith(ctx, in, action.Say)
	case phase.Decline:
		return c.reply(ctx, in, store.InputDeclined, action.Say)
	case phase.TakeBack:
		return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
			return c.services.Pulls.TakeBack(ctx, tx.Tx, in)
		})
	case phase.LogResult:
		return c.logResult(ctx, in, action.Say)
	case phase.Interrupt:
		return c.interrupt(ctx, in, action.Say)
	case phase.Steer:
		return c.steer(ctx, in)
	case phase.StopTurn:
		return c.stopTurn(ctx, in)
	case phase.StopTurnAndLog:
		defer c.turn.End(ending.Stopped)
		return c.logResult(ctx, in, ending.Stopped.Say)
	case phase.Withdraw:
		return c.withdraw(ctx, in, pass.Ahead, action.Say)
	case phase.StopTurnToForget:
		c.turn.End(ending.Forgotten)
		return c.reply(ctx, in, store.InputWaiting, "")
	case phase.Forget:
		return c.forget(ctx, in)
	case phase.Undo:
		return c.undo(ctx, in)
	case phase.Restart:
		return c.restart(ctx, in)
	case phase.RestartAfterTurn:
		return c.restartAfterTurn(ctx, in)
	case phase.Share:
		return c.share(ctx, in)
	case phase.Erase:
		return c.erase(ctx)
	case phase.Admit, phase.StopReading:
		// These change the course of the reading, so readInbox has dealt with them.
	}
	return fmt.Errorf("nothing carries out %q", action.Do)
}
