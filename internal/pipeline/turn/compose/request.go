package compose

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// unconnectedServers names the personal connections that the speaker could use and has not made.
func unconnectedServers(_ context.Context, t Turn, d *Draft) error {
	d.text.Unconnected(t.Spec.Unconnected)
	return nil
}

func movedBranches(ctx context.Context, t Turn, d *Draft) error {
	return t.FollowBranches(ctx, &d.text)
}

// channelIntent gives the house style that the channel's people have set.
func channelIntent(ctx context.Context, t Turn, d *Draft) error {
	channel, err := t.Store.SettingsOf(ctx, t.Spec.Message().Thread)
	if err != nil {
		return err
	}
	d.text.Intent(channel.Intent)
	return nil
}

// messages gives what the turn is to answer, each after the skill that it starts.
func messages(ctx context.Context, t Turn, d *Draft) error {
	for _, input := range t.Spec.Inputs {
		request, _ := input.Request().(store.AnswerRequest)
		if skill, ok := t.Spec.Agent.Skill(request.Skill); ok {
			d.text.Skill(skill, t.Workspace.Worker().Box.Inside().Skills)
		}
		if err := repoCommands(ctx, t, d, input.Message.V.Text); err != nil {
			return err
		}
		d.text.Message(input.Message.V)
	}
	return nil
}

// unheardMessages lists the speaker's messages that no model has had: those of turns that were cut off before it, and
// then this turn's.
func (d *Draft) unheardMessages(ctx context.Context) ([]chat.Inbound, error) {
	if d.unheard != nil {
		return d.unheard, nil
	}
	t := d.turn
	cutOff, err := t.Store.UnseenInputs(ctx, t.Memory.ID, store.AsJSON(t.Spec.Message().Author()), t.Memory.FreshSeq)
	if err != nil {
		return nil, err
	}
	for _, m := range cutOff {
		d.unheard = append(d.unheard, m.V)
	}
	for _, input := range t.Spec.Inputs {
		d.unheard = append(d.unheard, input.Message.V)
	}
	return d.unheard, nil
}
