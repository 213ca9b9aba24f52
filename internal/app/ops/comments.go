package ops

import (
	"context"
	"fmt"
	"strings"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/domain/markdown"
)

const (
	maxLineComments = 100
	// maxQuotedLine is how much of a line its comment quotes.
	maxQuotedLine = 300
)

// Review is a person's comments on a conversation's changes.
type Review struct {
	// Text is about the changes as a whole.
	Text     string
	Comments []LineComment
	// Key, if set, makes a repeat add nothing.
	Key string
}

// LineComment is a comment on one line of a diff.
type LineComment struct {
	Path string
	// Line is the line's number after the change, or before it if the line was removed.
	Line    int
	Removed bool
	// Code is the line as the person saw it.
	Code string
	Text string
}

// TakesReview reports whether the caller can write to a conversation from the console.
func TakesReview(by Caller, c resource.Conversation) bool {
	return by.Can(resource.Write) && c.Parent == "" && (!c.WatchOnly || c.Surface == chat.Rooms)
}

// SendReview gives the agent the comments as one message. In a room that is a post, which it returns.
func (s *Service) SendReview(ctx context.Context, by Caller, id chat.ConversationID, r Review) (post Post, _ error) {
	c, err := s.Access.readable(ctx, by, id)
	if err != nil {
		return post, err
	}
	if err := refuseChild(c); err != nil {
		return post, err
	}
	text, err := r.message()
	if err != nil {
		return post, err
	}
	if c.Surface != chat.Rooms {
		_, err := s.Send(ctx, by, Send{To: id, Text: text, Key: r.Key})
		return post, err
	}
	text = "@" + s.Agents.Get().Handle(c.Agent) + " " + text
	post.RoomPost, err = s.Rooms.Write(ctx, by, Writing{Room: c.Channel, Thread: c.Thread, Text: text, Key: r.Key})
	return post, err
}

// message keeps the paths and the code in blocks, since they are the agent's words and not the person's.
func (r Review) message() (string, error) {
	switch {
	case len(r.Comments) > maxLineComments:
		return "", refuse(Invalid, "that is %d comments, and the limit is %d", len(r.Comments), maxLineComments)
	case len(r.Comments) == 0 && strings.TrimSpace(r.Text) == "":
		return "", refuse(Invalid, "there is no comment to send; click a line's number to write one")
	}
	parts := []string{strings.TrimSpace("Comments on the changes:\n\n" + strings.TrimSpace(r.Text))}
	for _, c := range r.Comments {
		if c.Path == "" || c.Line < 1 || strings.TrimSpace(c.Text) == "" {
			return "", refuse(Invalid, "each comment needs a file, a line and some text")
		}
		place := fmt.Sprintf("%s:%d", diff.Shown(c.Path), c.Line)
		if c.Removed {
			place += " (a line that was removed)"
		}
		quoted := markdown.Fenced("", place+"\n"+chat.Clip(c.Code, maxQuotedLine))
		parts = append(parts, quoted+strings.TrimSpace(c.Text))
	}
	return strings.ReplaceAll(strings.Join(parts, "\n\n"), "\r\n", "\n"), nil
}
