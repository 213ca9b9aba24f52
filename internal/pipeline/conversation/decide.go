package conversation

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/pipeline/phase"
	"parley/internal/store"
)

// meet takes an input as far as the action that is left to carry out for it.
func (c *conversation) meet(ctx context.Context, pass phase.Pass, in store.Input) (phase.Action, error) {
	if in.Kind == store.InputMessage && !in.Message.V.IsPullNews() {
		if action, settled, err := c.screen(ctx, in); settled || err != nil {
			return action, err
		}
	}
	state := phase.State{Phase: c.phase, Pass: pass, IsChild: c.row.IsChild()}
	for _, action := range phase.DecideFirst(state, in) {
		found, err := c.dependants.carryOut(ctx, action, in)
		if err != nil {
			return phase.Action{}, err
		}
		if found {
			state = state.Ended(action)
		}
	}
	return c.decide(ctx, state, in)
}

// screen settles a message that gets no turn in any phase: it is unwanted or refused, or it answers a question.
func (c *conversation) screen(ctx context.Context, in store.Input) (_ phase.Action, settled bool, _ error) {
	m := in.Message.V
	if unwanted, err := c.services.Children.Unwanted(ctx, m); unwanted || err != nil {
		return phase.Action{Do: phase.Decline}, true, err
	}
	if cancelled, err := c.isCancelled(ctx, m); cancelled || err != nil {
		return phase.Action{Do: phase.Decline}, true, err
	}
	if taken, err := c.answerQuestion(ctx, in); taken || err != nil {
		return phase.Action{Do: phase.Skip}, true, err
	}
	refusal, err := c.refusal(ctx, in)
	return phase.Action{Do: phase.Decline, Say: refusal}, refusal != "", err
}

// decide adds the remaining facts to a state, and asks package phase. It changes nothing.
func (c *conversation) decide(ctx context.Context, state phase.State, in store.Input) (_ phase.Action, err error) {
	if m := in.Message.V; m.IsPullNews() {
		if state.Outdated, err = c.services.Pulls.Outdated(ctx, m); err != nil {
			return phase.Action{}, err
		}
	}
	if in.Kind == store.InputUndo && !state.IsChild {
		if state.Children, err = c.services.Children.Awaited(ctx, c.row.ID); err != nil {
			return phase.Action{}, err
		}
	}
	state.Draining = c.node.isDraining()
	state.HandsOver = c.node.handsOver()
	state.OnMessage = c.config.running.OnMessage.On(c.surfaceLimits())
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
