package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/route"
	"parley/internal/store"
	"parley/internal/surface"
)

// Why explains a message, given by its link or id, once for each agent that received it.
func (s *Service) Why(ctx context.Context, by Caller, ref string) ([]Explanation, error) {
	if err := by.may(Read); err != nil {
		return nil, err
	}
	channel, id := s.resolve(ref)
	var all []Explanation
	if plausible(string(id)) {
		var err error
		if all, err = s.explain(ctx, channel, id); err != nil {
			return nil, err
		}
	}
	all = slices.DeleteFunc(all, func(e Explanation) bool {
		return !by.reaches(e.AgentID) || s.hidden(ctx, by, e.Channel)
	})
	if len(all) == 0 {
		return nil, refuse(NotFound, "Parley has not received that message in the last 7 days; "+
			"check that the agent's app is a member of the channel")
	}
	return all, nil
}

// hidden reports whether a channel is a room that the caller cannot read.
func (s *Service) hidden(ctx context.Context, by Caller, channel string) bool {
	if _, err := s.Store.GetRoom(ctx, channel); store.NotFound(err) {
		return false
	}
	may, _ := s.mayRead(ctx, by, store.Conversation{Surface: chat.Rooms, Channel: channel})
	return !may
}

// resolve reads a link, also in the brackets that a paste may bring. Anything else is an id, in any channel.
func (s *Service) resolve(ref string) (channel string, id chat.MessageID) {
	ref = strings.Trim(ref, "<> \t\r\n")
	for _, app := range s.Apps.Get() {
		if linker, ok := app.Surface.(surface.Linker); ok {
			if channel, id, ok := linker.ParseLink(ref); ok {
				return channel, id
			}
		}
	}
	return "", chat.MessageID(ref)
}

func (s *Service) explain(ctx context.Context, channel string, id chat.MessageID) ([]Explanation, error) {
	messages, err := s.Store.FindMessages(ctx, id)
	if err != nil {
		return nil, err
	}
	inputs, err := s.Store.FindInputs(ctx, id)
	if err != nil {
		return nil, err
	}
	var all []Explanation
	for _, in := range inputs {
		if channel != "" && in.Channel != channel {
			continue
		}
		outcome, err := s.outcome(ctx, in.Input)
		if err != nil {
			return nil, err
		}
		e := s.explanation(in.Agent, in.Channel, in.Input.Reason)
		sequel, err := s.sequel(ctx, store.Message{App: in.App, Channel: in.Channel, MessageID: id, Agent: in.Agent})
		if err != nil {
			return nil, err
		}
		e.Say = strings.TrimSpace(strings.TrimSpace(e.Say+" "+outcome) + " " + sequel)
		e.Conversation = in.Input.ConversationID
		all = append(all, e)
	}
	for _, m := range messages {
		taken := slices.ContainsFunc(inputs, func(in store.FindInputsRow) bool {
			return in.App == m.App && in.Channel == m.Channel
		})
		if taken || channel != "" && m.Channel != channel {
			continue
		}
		sequel, err := s.sequel(ctx, m)
		if err != nil {
			return nil, err
		}
		e := s.explanation(m.Agent, m.Channel, m.Reason)
		e.Say = strings.TrimSpace(e.Say + " " + sequel)
		all = append(all, e)
	}
	return all, nil
}

func (s *Service) explanation(agent chat.AgentID, channel string, why route.Reason) Explanation {
	handle := s.Agents.Get().Handle(agent)
	return Explanation{AgentID: agent, Channel: channel, Agent: handle, Reason: why, Say: why.Sentence(handle)}
}

// outcome says what became of a message that reached a conversation.
func (s *Service) outcome(ctx context.Context, in store.Input) (string, error) {
	switch {
	case in.IsDeleted() && in.State != store.InputTaken:
		return "It was withdrawn before its turn.", nil
	case in.State == store.InputDeclined:
		return "It got no turn, and its thread was told why.", nil
	case in.Kind == store.InputStop:
		return "It was taken as a request to stop.", nil
	case in.Kind != store.InputMessage:
		return "", nil
	case in.State != store.InputTaken:
		return "It is waiting for its turn.", nil
	}
	turn, err := s.Store.GetTurn(ctx, in.TurnID)
	if err != nil {
		return "", err
	}
	if turn.Ending == "" {
		return "Its turn is running.", nil
	}
	ended := "It was answered"
	if turn.Ending != event.Answered {
		ended = fmt.Sprintf("Its turn ended as %q", turn.Ending)
	}
	d, err := s.Store.TurnDelivery(ctx, turn.ID)
	switch {
	case store.NotFound(err):
	case err != nil:
		return "", err
	case d.Failure != "":
		return fmt.Sprintf("%s, but the surface refused the post (%s).", ended, d.Failure), nil
	case !d.Done:
		return ended + ", and the post is still on its way.", nil
	}
	return ended + ".", nil
}
