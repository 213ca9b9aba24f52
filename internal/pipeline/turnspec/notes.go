package turnspec

import (
	"context"
	"errors"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
)

// ErrKnowsInsideNotes means that outsiders can read a thread whose agent has been given notes that they may not read.
var ErrKnowsInsideNotes = errors.New("the agent was given the team's notes before outsiders could read the thread")

// checkEarlierNotes also counts what !new and !undo have dropped, since the agent may have written it to a file.
func (r *Resolver) checkEarlierNotes(ctx context.Context, spec Spec) error {
	had, err := r.Store.HadInsideNotes(ctx, spec.Conversation.Root())
	if err == nil && had {
		return ErrKnowsInsideNotes
	}
	return err
}

// AskedByPerson reports whether the speaker has just sent the turn's message themselves. A turn may also run in a
// person's name without them, so any reason that is not listed here counts as nobody's.
func (r Request) AskedByPerson() bool {
	switch r.Inputs[len(r.Inputs)-1].Reason {
	case route.Mentioned, route.Direct, route.RepliedTo, route.Watched, route.OwnThread, route.JoinedThread,
		route.AnsweredLast, route.Elected, route.Answers, route.ContinueButton, route.Command:
		author := r.Message().Author()
		return !author.Bot && author.ID != chat.Platform.ID
	default:
		return false
	}
}
