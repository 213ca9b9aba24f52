package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/visit"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worker"
)

// Terminal is a person's shell in a conversation's sandbox. Closing the visit ends it.
type Terminal struct {
	Shell sandbox.Terminal
	Visit *visit.Visit
	// Masker is for the shell's output. It knows each line of a secret, since a terminal changes line ends.
	Masker *secret.Masker
}

// MayUseTerminal refuses a caller who can have no terminal in a conversation. It looks the caller's token up again,
// so it also serves for a terminal that is open.
func (s *Visits) MayUseTerminal(ctx context.Context, by Caller, id chat.ConversationID) (err error) {
	if by.token != "" {
		by, err = s.Access.Authenticate(ctx, by.token)
		if err != nil {
			return err
		}
	}
	c, err := s.speakable(ctx, by, id)
	if err != nil {
		return err
	}
	if c.Surface == chat.Rooms {
		r, err := s.Store.GetRoom(ctx, c.Channel)
		if err != nil {
			return err
		}
		if r.Archived {
			return refuse(Forbidden, "a room that is archived, or a huddle that has ended, has no terminal")
		}
	}
	rules := s.Agents.Get()[c.Agent].Policy
	needsLeave := func(tool string) bool { return rules.Decide(tool, policy.Allow).Action != policy.Allow }
	tools := []string{event.Shell, event.Edit, event.Read, event.Fetch}
	if slices.ContainsFunc(tools, needsLeave) && !by.Can(resource.Operate) {
		return refuse(Forbidden, "this agent's policy limits its own tools, so a terminal takes an operator")
	}
	if !s.Terminals {
		return refuse(Conflict, "a terminal needs `sandbox: bubblewrap`, "+
			"since no other sandbox can keep it apart from the agent's own files and credentials")
	}
	return nil
}

// LocateTerminal is MayUseTerminal, and then fails with an error for Peers.Forward if another node is to serve it.
func (s *Visits) LocateTerminal(ctx context.Context, by Caller, id chat.ConversationID) error {
	if err := s.MayUseTerminal(ctx, by, id); err != nil {
		return err
	}
	return visitRefusal(s.Locate(ctx, visit.Request{Conversation: id, Wake: true}))
}

// OpenTerminal wakes a conversation if need be, and starts a shell there. ctx bounds only the opening.
func (s *Visits) OpenTerminal(
	ctx context.Context, by Caller, id chat.ConversationID, size sandbox.Size,
) (*Terminal, error) {
	if err := s.MayUseTerminal(ctx, by, id); err != nil {
		return nil, err
	}
	holder, err := s.Access.accountOf(ctx, by)
	if err != nil {
		return nil, err
	}
	typist := worker.Typist{
		Name: by.Person.Shown(), Email: cmp.Or(holder.Name, "terminal") + "@parley.invalid",
	}
	v, err := s.enter(ctx, visit.Request{Conversation: id, By: by.Person, Wake: true, Terminal: true})
	if _, moved := errors.AsType[*visit.Elsewhere](err); moved {
		return nil, visitRefusal(visit.ErrMoved)
	}
	if err != nil {
		return nil, err
	}
	shell, err := v.Worker.StartTerminal(ctx, typist, size)
	if err == nil {
		v.OnEnd(shell.Close)
	}
	if err := failureOf(v, err); err != nil {
		v.Close()
		return nil, err
	}
	return &Terminal{Shell: shell, Visit: v, Masker: s.Masker.With(v.Worker.Token).WithLines()}, nil
}

// failureOf prefers the reason that a visit has ended to the error that follows from that, or to a success.
func failureOf(v *visit.Visit, err error) error {
	if v.Context().Err() != nil {
		return visitRefusal(context.Cause(v.Context()))
	}
	return err
}
