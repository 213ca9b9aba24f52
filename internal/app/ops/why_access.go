package ops

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// errUnexplained is the same for a private message as for none, so that it is true and gives nothing away.
var errUnexplained = refuse(NotFound, "there is no message with that link or id that you can read. "+
	"Either it is in a place that counts as private, "+
	"where only its readers and those who write in its thread can ask, "+
	"or Parley has not received that message in the last 7 days; check that the agent's app is a member of the channel")

// openChannels returns the channels in which the caller may know of a message. Each channel that a message has reached
// is a key.
func (s *Explainer) openChannels(
	ctx context.Context, by Caller, inputs []store.FindInputsRow, messages []store.Message,
) (map[string]bool, error) {
	open := map[string]bool{}
	for _, in := range inputs {
		reads, err := s.readsConversation(ctx, by, in.Input.ConversationID)
		if err != nil {
			return nil, err
		}
		open[in.Channel] = open[in.Channel] || reads
	}
	for _, m := range messages {
		if open[m.Channel] {
			continue
		}
		reads, err := s.readsMessage(ctx, by, m)
		if err != nil {
			return nil, err
		}
		open[m.Channel] = reads
	}
	return open, nil
}

func (s *Explainer) readsConversation(ctx context.Context, by Caller, id chat.ConversationID) (bool, error) {
	c, err := s.Store.GetConversation(ctx, id)
	if err != nil {
		return false, err
	}
	return s.Access.mayRead(ctx, by, c)
}

// readsMessage admits a room's readers. Elsewhere it admits those who write in the message's thread, and anyone if
// the channel is known to be open.
func (s *Explainer) readsMessage(ctx context.Context, by Caller, m store.Message) (bool, error) {
	app, origin := s.Apps.Get()[m.App], m.Origin.V
	if app.On == chat.Rooms || origin.Thread.Surface == chat.Rooms {
		return s.Access.mayReadRoom(ctx, by, m.Channel)
	}
	if !m.Origin.Valid {
		return false, nil
	}
	wrote, err := s.wroteBeside(ctx, by, m)
	if wrote || err != nil || app.Surface == nil {
		return wrote, err
	}
	place, err := s.Inbox.PlaceOf(ctx, app, origin)
	return !place.Private, err
}

// wroteBeside reports whether the caller sent a message, or one of the latest in its thread.
func (s *Explainer) wroteBeside(ctx context.Context, by Caller, m store.Message) (bool, error) {
	a, err := s.Access.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	thread, err := s.Store.LaneMessages(ctx, m.Lane)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(append(thread, m), func(other store.Message) bool {
		origin := other.Origin.V
		return slices.Contains(a.Identities, origin.Sender.ID.On(origin.Thread.Surface))
	}), nil
}
