package slack

import (
	"context"
	"slices"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// postEvent is the type of the metadata that holds a post's key.
const postEvent = "parley_post"

func tag(key string) slackapi.MsgOption {
	metadata := slackapi.SlackMetadata{EventType: postEvent, EventPayload: map[string]any{"key": key}}
	return slackapi.MsgOptionMetadata(metadata)
}

// undrawable are the errors with which Slack turns down a message's blocks.
var undrawable = []string{
	"invalid_blocks", "invalid_blocks_format", "block_mismatch",
	"msg_blocks_too_long", "msg_too_long", "only_one_table_allowed",
}

// send draws a view for a call. Markdown that Slack will not draw goes as plain text, and is not lost.
func (a *App) send(method string, v chat.View, call func(slackapi.MsgOption) error) error {
	err := call(draw(v, asMarkdown))
	if slices.Contains(undrawable, code(err)) {
		a.Log.Warn("Slack would not draw an answer, so it goes as plain text", "err", err)
		err = call(draw(v, asPlain))
	}
	return fault(method, err)
}

var quietly = slackapi.MsgOptionCompose(slackapi.MsgOptionDisableLinkUnfurl(), slackapi.MsgOptionDisableMediaUnfurl())

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	var id chat.MessageID
	err := a.send("chat.postMessage", v, func(content slackapi.MsgOption) (err error) {
		options := []slackapi.MsgOption{content, tag(key), quietly}
		if to.Thread.ID != "" {
			options = append(options, slackapi.MsgOptionTS(to.Thread.ID))
		}
		id, err = a.write(ctx, to.Thread, options...)
		return err
	})
	return id, err
}

// Edit implements surface.Editor.
func (a *App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	return a.send("chat.update", v, func(content slackapi.MsgOption) error {
		_, _, _, err := a.api.UpdateMessageContext(ctx, in.Thread.Channel, string(id), content)
		if code(err) == "streaming_state_conflict" {
			return surface.ErrStreaming
		}
		return err
	})
}

// Delete implements surface.Deleter.
func (a *App) Delete(ctx context.Context, in chat.Address, id chat.MessageID) error {
	_, _, err := a.api.DeleteMessageContext(ctx, in.Thread.Channel, string(id))
	if code(err) == "message_not_found" {
		return nil
	}
	return fault("chat.delete", err)
}

// NotifyPrivately implements surface.PrivateNotifier.
func (a *App) NotifyPrivately(ctx context.Context, m chat.Inbound, v chat.View) error {
	content := draw(v, asPlain)
	options := []slackapi.MsgOption{content}
	// A private notice in a thread shows only if the thread has replies already.
	if !m.Root {
		options = append(options, slackapi.MsgOptionTS(m.Thread.ID))
	}
	_, err := a.api.PostEphemeralContext(ctx, m.Thread.Channel, string(m.Sender.ID), options...)
	if code(err) != "user_not_in_channel" {
		return fault("chat.postEphemeral", err)
	}
	dm, err := a.openDM(ctx, string(m.Sender.ID))
	if err != nil {
		return err
	}
	_, _, err = a.api.PostMessageContext(ctx, dm, content, quietly)
	return fault("chat.postMessage", err)
}

// openDM returns the channel of the app's DM with a person.
func (a *App) openDM(ctx context.Context, person string) (string, error) {
	dm, _, _, err := a.api.OpenConversationContext(ctx, &slackapi.OpenConversationParameters{Users: []string{person}})
	if err != nil {
		return "", fault("conversations.open", err)
	}
	return dm.ID, nil
}

// SetStatus implements surface.StatusIndicator.
func (a *App) SetStatus(ctx context.Context, in chat.Inbound, activity string) error {
	t := in.Thread
	if !a.StopButton {
		params := slackapi.AssistantThreadsSetStatusParameters{ChannelID: t.Channel, ThreadTS: t.ID, Status: activity}
		return fault("assistant.threads.setStatus", a.api.SetAssistantThreadsStatusContext(ctx, params))
	}
	status := "processing"
	if activity == "" {
		status = "active"
	}
	params := slackapi.AgentSessionSetStatusParameters{ChannelID: t.Channel, ThreadTS: t.ID, Status: status}
	_, err := a.api.SetAgentSessionStatusContext(ctx, params)
	return fault("agents.sessions.setStatus", err)
}
