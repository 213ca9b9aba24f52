package conversation

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/phase"
	"parley/internal/pipeline/turn"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/workspace"
)

const (
	sayNoFollowUp = "This conversation takes no follow-up. Start a new one."
	sayNotAllowed = "This message was not taken, since the agent no longer answers its sender."
)

// answerQuestion takes a message as the answer that the running turn or a child waits for, if it is one.
func (c *conversation) answerQuestion(ctx context.Context, in store.Input) (taken bool, err error) {
	asks, m := c.services.Asks, in.Message.V
	if in.State != store.InputNew || in.Reason == route.Command || m.Sender.Bot || m.IsFollowUp() {
		return false, nil
	}
	id, by, answers, err := asks.AnsweredBy(ctx, c.services.Store.Queries, c.row.ID, m)
	if !answers {
		return false, err
	}
	err = c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if _, err := asks.Decide(ctx, tx.Tx, id, by, chat.Decision{Action: chat.Answer, Text: m.Text}); err != nil {
			return err
		}
		asked, err := tx.GetAsk(ctx, id)
		if err != nil {
			return err
		}
		if asked.ConversationID != c.row.ID {
			return passOn(ctx, tx, in, asked.Asked.V.Child)
		}
		return c.turn.TakeReply(ctx, tx, in)
	})
	if _, tooLate := ask.MessageOf(err); tooLate {
		return false, nil
	}
	return true, err
}

// refusal says why a message gets no turn under the configuration as it is now, or is "".
func (c *conversation) refusal(ctx context.Context, in store.Input) (string, error) {
	// A message that is on its way into the running turn is that turn's to take.
	if c.turn != nil && slices.Contains(c.turn.Offered(), in.ID) {
		return "", nil
	}
	agent, m, q := c.config.latest, in.Message.V, c.services.Store.Queries
	if say := agent.Unavailable(); say != "" {
		return say, nil
	}
	if refused, err := followup.Refused(ctx, q, c.row, agent, false); refused || err != nil {
		return sayNoFollowUp, err
	}
	if m.IsFollowUp() {
		if served, err := followup.Serves(ctx, q, c.services.Accounts, agent, m); !served {
			return sayNotAllowed, err
		}
		return "", nil
	}
	if in.Reason == route.NamedBot {
		if !agent.Bots.Names(m.Sender.ID) {
			return sayNotAllowed, nil
		}
		return "", nil
	}
	if admitted, err := c.services.Accounts.Admits(ctx, q, agent.Allow, m.Sender, m.Thread.Surface); !admitted {
		return sayNotAllowed, err
	}
	return "", nil
}

// admit starts a turn for the messages at the front of the queue, and returns how many it took. If it took none, it
// returns what to do with the first.
func (c *conversation) admit(ctx context.Context, pass phase.Pass, queue []store.Input) (int, phase.Action, error) {
	if len(pass.Ahead) > 0 {
		// The message waits behind another, and its sender is told what the thread was.
		_, action := phase.Blocked(queue[0], c.announced, c.announced)
		return 0, action, nil
	}
	obstacle, err := c.findObstacle(ctx, queue)
	if err != nil {
		return 0, phase.Action{}, err
	}
	if obstacle == phase.None {
		taken := phase.NextTurn(queue)
		return taken, phase.Action{}, c.startTurn(ctx, queue[:taken])
	}
	var action phase.Action
	c.phase, action = phase.Blocked(queue[0], obstacle, c.announced)
	if obstacle.Announced() {
		c.announced = obstacle
	}
	return 0, action, nil
}

// findObstacle reserves room for the turn of the queue's first message, unless something is in the way.
func (c *conversation) findObstacle(ctx context.Context, queue []store.Input) (phase.Obstacle, error) {
	behind, err := c.isBehind(ctx, queue)
	if err != nil {
		return phase.None, err
	}
	if behind {
		// The agent ahead may need the slot.
		if !c.session.Running() || c.workspace.MustLeave() {
			c.leave(ctx)
		}
		return phase.AgentAhead, nil
	}
	if c.workspace.MustLeave() {
		c.leave(ctx)
	}
	m := queue[0].Message.V
	switch c.workspace.Reserve(m.Sender.ID.On(m.Thread.Surface)) {
	case workspace.Granted:
		return phase.None, nil
	case workspace.Soon:
		return phase.RoomSoon, nil
	case workspace.DiskFull:
		c.leave(ctx)
		return phase.DiskFull, nil
	default:
		return phase.NodeFull, nil
	}
}

func (c *conversation) startTurn(ctx context.Context, inputs []store.Input) error {
	// Commands change the row's settings while the conversation is awake, and a room can be made private.
	row, err := c.services.Store.GetConversation(ctx, c.row.ID)
	if err != nil {
		return err
	}
	if c.row.OneShot {
		// A message that follows a trigger's failed run is about the same tree, which may be a fork's.
		first, err := c.services.Store.FirstMessage(ctx, c.row.ID)
		if err != nil {
			return err
		}
		inputs[len(inputs)-1].Message.V.Work = first.V.Work
		if first.V.Scheduled && inputs[0].MessageID != first.V.ID {
			if err := c.becomeOrdinary(ctx); err != nil {
				return err
			}
			row.OneShot = false
		}
	}
	if !c.session.Running() {
		c.config.running = c.config.latest
	}
	c.saveVisit()
	started, err := c.services.Turns.Start(ctx, turn.Order{
		Request: turnspec.Request{
			ID: chat.TurnID(store.NewID()), Conversation: row, Surface: c.config.surface,
			Agent: c.config.running, Inputs: inputs,
		},
		Claim:        c.claim,
		Session:      c.session,
		Interrupts:   slices.ContainsFunc(inputs, func(in store.Input) bool { return in.ID == c.interrupter }),
		Reconfigured: c.config.changed,
		Log:          c.log,
	})
	if err != nil {
		return err
	}
	c.phase = phase.Running
	c.turn = started
	c.announced = phase.None
	return nil
}

func (c *conversation) interrupt(ctx context.Context, in store.Input, say string) error {
	if err := c.replies.settle(ctx, in, store.InputWaiting, say); err != nil {
		return err
	}
	c.interrupter = in.ID
	c.turn.End(ending.Interrupted)
	return nil
}

func (c *conversation) steer(ctx context.Context, in store.Input) error {
	if err := c.replies.settle(ctx, in, store.InputWaiting, ""); err != nil {
		return err
	}
	c.turn.Steer(in)
	return nil
}
