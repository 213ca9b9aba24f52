// Package followup decides whether a conversation takes another message, and has what Parley needs to send one.
package followup

import (
	"context"
	"strings"

	"parley/internal/agent"
	"parley/internal/store"
)

// OneShot reports whether a conversation is over after its first answer. That is so for a trigger's run, and for an
// agent with `interactive: false`. A schedule's run is one until somebody replies.
func OneShot(c store.Conversation, a agent.Agent) bool { return c.OneShot || a.OneShot }

// EndsWithAnswer reports whether a conversation expects no turn after its answer: it is one-shot, or a child.
func EndsWithAnswer(c store.Conversation, a agent.Agent) bool { return OneShot(c, a) || c.IsChild() }

// Refused reports whether a conversation takes no more messages. A one-shot conversation whose turn failed or was cut
// takes one, since that turn asked for its message again. firstIsWaiting says that the conversation has a message
// already, even if it has no turn yet.
func Refused(
	ctx context.Context, q *store.Queries, c store.Conversation, a agent.Agent, firstIsWaiting bool,
) (bool, error) {
	if !OneShot(c, a) {
		return false, nil
	}
	if opens, err := OpensOnReply(ctx, q, c); opens && !a.OneShot || err != nil {
		return false, err
	}
	last, err := q.LastTurns(ctx, c.ID, 1)
	if err != nil {
		return false, err
	}
	if len(last) == 0 {
		return firstIsWaiting, nil
	}
	return last[0].RunningOrAnswered(), nil
}

// OpensOnReply reports whether a conversation is a schedule's run, which a reply makes an ordinary conversation.
func OpensOnReply(ctx context.Context, q *store.Queries, c store.Conversation) (bool, error) {
	if !c.OneShot {
		return false, nil
	}
	first, err := q.FirstMessage(ctx, c.ID)
	if store.NotFound(err) {
		return false, nil
	}
	return first.V.Scheduled, err
}

// RunsBeside reports whether run posts in the thread of c, and has a conversation of its own there.
func RunsBeside(run, c store.Conversation) bool {
	samePlace := run.Surface == c.Surface && run.Workspace == c.Workspace && run.Channel == c.Channel
	return run.OneShot && samePlace && run.Agent == c.Agent && strings.HasPrefix(run.Thread, c.Thread+"/")
}
