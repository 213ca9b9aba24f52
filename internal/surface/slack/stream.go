package slack

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	// maxStream keeps clear of about 11,000 bytes, at which a stream fails.
	maxStream = 9000
	maxCard   = 256
)

var (
	// unfinished matches an ending that more text could make a ping.
	unfinished = regexp.MustCompile(`(?i)<\\?(@|![a-z]*)?$`)
	// mentionStart is for task cards, of which it is not known what pings. It leaves out the "@" of an address.
	mentionStart = regexp.MustCompile(`(?:^|[^\w/<])@\b`)
)

func inert(title string) string {
	return ping.ReplaceAllString(mentionStart.ReplaceAllString(title, "${0}\u2060"), "<\u2060$1")
}

func streamed(body string) string { return toSlack(unfinished.ReplaceAllString(body, "")) }

// added returns the text that takes a stream from one view to another. It compares them as they are drawn,
// so the whole of a stream is always text that toSlack has passed.
func added(from, to chat.View) (text string, ok bool) {
	whole := streamed(to.Body)
	text, ok = strings.CutPrefix(whole, streamed(from.Body))
	return text, ok && len(to.Label)+len(to.Note)+len(strings.Join(to.Progress.Lines(), ""))+len(whole) <= maxStream
}

// chunks has the note and the to-do list, as task cards that are changed in place, and then the new text.
func chunks(key string, from, to chat.View, status slackapi.TaskCardStatus) (all []slackapi.StreamChunk) {
	if to.Note != "" {
		all = append(all, taskCard(cardID(key), title(to), status))
	}
	for i, todo := range to.Progress.Todos {
		if i >= len(from.Progress.Todos) || from.Progress.Todos[i] != todo {
			all = append(all, taskCard("todo-"+strconv.Itoa(i), todo.Text, statusOf(todo)))
		}
	}
	if text, ok := added(from, to); ok && text != "" {
		all = append(all, slackapi.NewMarkdownTextChunk(text))
	}
	return all
}

// title is the note with the agent's remark, which has half of the card if it needs that.
func title(v chat.View) string {
	remark := v.Progress.Remark
	if remark == "" {
		return v.Note
	}
	return chat.Clip(v.Note, max(maxCard/2, maxCard-len(remark)-len(" — "))) + " — " + remark
}

func taskCard(id, title string, status slackapi.TaskCardStatus) slackapi.StreamChunk {
	card := slackapi.NewTaskUpdateChunk(id, chat.Clip(inert(title), maxCard))
	card.Status = status
	return card
}

func statusOf(todo chat.Todo) slackapi.TaskCardStatus {
	switch {
	case todo.Done:
		return slackapi.TaskCardStatusComplete
	case todo.Active:
		return slackapi.TaskCardStatusInProgress
	default:
		return slackapi.TaskCardStatusPending
	}
}

// cardID tags a stream, which has no metadata until it is stopped.
func cardID(key string) string { return "note-" + strings.ReplaceAll(key, "/", "-") }

// Grows implements surface.Streamer.
func (a *App) Grows(from, to chat.View) bool {
	_, ok := added(from, to)
	// A card cannot be taken away.
	return ok && to.Note != "" && len(to.Progress.Todos) >= len(from.Progress.Todos)
}

// Start implements surface.Streamer.
func (a *App) Start(ctx context.Context, m chat.Inbound, key string, v chat.View) (chat.MessageID, error) {
	label := []slackapi.StreamChunk{slackapi.NewMarkdownTextChunk(toSlack(v.Label) + "\n\n")}
	options := []slackapi.MsgOption{
		slackapi.MsgOptionStartStream(),
		slackapi.MsgOptionTS(m.Thread.ID),
		slackapi.MsgOptionChunks(append(label, chunks(key, chat.View{}, v, slackapi.TaskCardStatusInProgress)...)...),
	}
	if !m.Direct {
		team, err := a.teamOf(ctx, m.Sender.ID)
		if err != nil {
			return "", err
		}
		options = append(options, slackapi.MsgOptionRecipientUserID(string(m.Sender.ID)))
		options = append(options, slackapi.MsgOptionRecipientTeamID(team))
	}
	id, err := a.write(ctx, m.Thread, options...)
	return id, fault("chat.startStream", err)
}

// Append implements surface.Streamer.
func (a *App) Append(ctx context.Context, s surface.Stream, v chat.View) error {
	more := slackapi.MsgOptionChunks(chunks(s.Key, s.Shown, v, slackapi.TaskCardStatusInProgress)...)
	_, _, err := a.api.AppendStreamContext(ctx, s.In.Thread.Channel, string(s.ID), more)
	return fault("chat.appendStream", err)
}

// Stop implements surface.Streamer.
func (a *App) Stop(ctx context.Context, s surface.Stream, v chat.View) error {
	options := []slackapi.MsgOption{slackapi.MsgOptionStopStream(string(s.ID)), tag(s.Key)}
	if last := chunks(s.Key, s.Shown, v, slackapi.TaskCardStatusComplete); len(last) > 0 && s.Shown.Label != "" {
		options = append(options, slackapi.MsgOptionChunks(last...))
	}
	_, err := a.write(ctx, s.In.Thread, options...)
	return fault("chat.stopStream", err)
}
