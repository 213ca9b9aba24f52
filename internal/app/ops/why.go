package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/route"
	"parley/internal/lib/live"
	"parley/internal/store"
	"parley/internal/surface"
)

// Explainer says what became of a message.
type Explainer struct {
	Store  *store.Store
	Agents *live.Value[agent.Set]
	Apps   *live.Value[surface.Apps]
	Inbox  Inbox
	Access *Access
}

// Why explains a message, given by its link or id, once for each agent that received it.
func (s *Explainer) Why(ctx context.Context, by Caller, ref string) ([]resource.Explanation, error) {
	if err := by.may(resource.Read); err != nil {
		return nil, err
	}
	channel, id := s.resolve(ref)
	if !plausible(string(id)) {
		return nil, errUnexplained
	}
	all, err := s.explain(ctx, by, channel, id)
	if err == nil && len(all) == 0 {
		return nil, errUnexplained
	}
	return all, err
}

// resolve reads a link, also in the brackets that a paste may bring. Anything else is an id, in any channel.
func (s *Explainer) resolve(ref string) (channel string, id chat.MessageID) {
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

// explain leaves out what the caller may not know.
func (s *Explainer) explain(
	ctx context.Context, by Caller, channel string, id chat.MessageID,
) ([]resource.Explanation, error) {
	messages, err := s.Store.FindMessages(ctx, id)
	if err != nil {
		return nil, err
	}
	inputs, err := s.Store.FindInputs(ctx, id)
	if err != nil {
		return nil, err
	}
	open, err := s.openChannels(ctx, by, inputs, messages)
	if err != nil {
		return nil, err
	}
	shown := func(agent chat.AgentID, in string) bool {
		return by.reaches(agent) && open[in] && (channel == "" || in == channel)
	}
	var all []resource.Explanation
	for _, in := range inputs {
		if !shown(in.Agent, in.Channel) {
			continue
		}
		e, err := s.explainInput(ctx, by, in)
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	for _, m := range messages {
		taken := slices.ContainsFunc(inputs, func(in store.FindInputsRow) bool {
			return in.App == m.App && in.Channel == m.Channel
		})
		if taken || !shown(m.Agent, m.Channel) {
			continue
		}
		sequel, err := s.sequel(ctx, m)
		if err != nil {
			return nil, err
		}
		all = append(all, s.explanation(m.Agent, m.Reason, sequel))
	}
	return all, nil
}

// explainInput names the conversation, and quotes from it, only to its readers.
func (s *Explainer) explainInput(ctx context.Context, by Caller, in store.FindInputsRow) (resource.Explanation, error) {
	reads, err := s.readsConversation(ctx, by, in.Input.ConversationID)
	if err != nil {
		return resource.Explanation{}, err
	}
	outcome, err := s.outcome(ctx, in.Input)
	if err != nil {
		return resource.Explanation{}, err
	}
	var cause string
	if reads && in.Input.Kind == store.InputMessage && in.Input.TurnID != "" {
		cause, err = s.cause(ctx, by, in.Input.TurnID)
		if err != nil {
			return resource.Explanation{}, err
		}
	}
	m := store.Message{App: in.App, Channel: in.Channel, MessageID: in.Input.MessageID, Agent: in.Agent}
	sequel, err := s.sequel(ctx, m)
	if err != nil {
		return resource.Explanation{}, err
	}
	e := s.explanation(in.Agent, in.Input.Reason, outcome, cause, sequel)
	if reads {
		e.Conversation = in.Input.ConversationID
	}
	return e, nil
}

// cause quotes why a turn ended with no answer. A held or private turn's cause is for its speaker alone.
func (s *Explainer) cause(ctx context.Context, by Caller, id chat.TurnID) (string, error) {
	turn, err := s.Store.GetTurn(ctx, id)
	if err != nil || turn.Ending == "" || turn.Ending == event.Answered {
		return "", err
	}
	own, err := s.Access.identities(ctx, by)
	if err != nil {
		return "", err
	}
	if turn.Reader != "" && !slices.Contains(own, turn.Reader) {
		return "Only its speaker can read more about that turn.", nil
	}
	sum, err := s.Store.Summary(ctx, turn.ConversationID, turn.ID, turn.FirstSeq, own...)
	if err != nil || sum.End == nil || sum.End.Say == "" {
		return "", err
	}
	return "It ended with: “" + sum.End.Say + "”", nil
}

// explanation words a reason, and adds those of the further sentences that are not empty.
func (s *Explainer) explanation(agent chat.AgentID, why route.Reason, more ...string) resource.Explanation {
	handle := s.Agents.Get().Handle(agent)
	said := slices.DeleteFunc(append([]string{why.Sentence(handle)}, more...), func(s string) bool { return s == "" })
	return resource.Explanation{Agent: handle, Reason: why, Say: strings.Join(said, " ")}
}

// outcome says what became of a message that reached a conversation.
func (s *Explainer) outcome(ctx context.Context, in store.Input) (string, error) {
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
	case in.TurnID == "":
		return "It answered a child's question.", nil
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
