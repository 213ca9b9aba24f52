package conversation

import (
	"context"
	"fmt"
	"slices"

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
		action, err := c.meet(ctx, pass, in)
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

// carryOut does what package phase has decided.
func (c *conversation) carryOut(ctx context.Context, action phase.Action, in store.Input, pass phase.Pass) error {
	switch action.Do {
	case phase.Skip:
		return nil
	case phase.Wait:
		return c.replies.settle(ctx, in, store.InputWaiting, action.Say)
	case phase.Acknowledge:
		return c.replies.settle(ctx, in, store.InputTaken, action.Say)
	case phase.Complete:
		return c.replies.completeWith(ctx, in, action.Say)
	case phase.Decline:
		return c.replies.settle(ctx, in, store.InputDeclined, action.Say)
	case phase.TakeBack:
		return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
			return c.services.Pulls.TakeBack(ctx, tx.Tx, in)
		})
	case phase.LogResult:
		return c.replies.logResult(ctx, in, action.Say)
	case phase.Interrupt:
		return c.interrupt(ctx, in, action.Say)
	case phase.Steer:
		return c.steer(ctx, in)
	case phase.StopTurn:
		return c.stopTurn(ctx, in)
	case phase.StopTurnAndLog:
		defer c.turn.End(ending.Stopped)
		return c.replies.logResult(ctx, in, ending.Stopped.Say)
	case phase.Withdraw:
		return c.withdraw(ctx, in, pass.Ahead, action.Say)
	case phase.StopTurnToForget:
		c.turn.End(ending.Forgotten)
		return c.replies.settle(ctx, in, store.InputWaiting, "")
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
	case phase.StopChildren, phase.CancelReminder, phase.CancelReminderAsResult, phase.StopRuns:
		// These come first, so meet has dealt with them.
	}
	return fmt.Errorf("nothing carries out %q", action.Do)
}
