package pulls

import (
	"context"
	"strings"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// maxLookUps is how many authors one look asks the forge about.
const maxLookUps = 30

// Take decides whether a message on a forge is for a conversation that is tied to its pull request. If so, the next
// look gives it to that conversation. Whichever of this and a look comes first decides, so it is answered once.
func (s *Service) Take(ctx context.Context, app surface.App, m chat.Inbound) (taken bool, _ error) {
	if _, isForge := app.Surface.(surface.Forge); !isForge || m.Root {
		return false, nil
	}
	ties, err := s.Store.PullsInLane(ctx, store.Lane(app.ID, m.Thread))
	if err != nil || len(ties) == 0 {
		return false, err
	}
	a := s.Agents.Get()[app.Agent]
	admitted, err := s.Accounts.AdmitsOnForge(ctx, s.Store.Queries, a.Allow, m.Sender, app.On)
	if err != nil {
		return false, err
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		tie, err := tx.RevisePull(ctx, ties[0].ID)
		if err != nil {
			return err
		}
		state, err := tx.GetPullComment(ctx, tie.ID, m.ID)
		if store.NotFound(err) {
			state, err = assign(ctx, tx, a, tie, m.ID, admitted)
		}
		if err != nil {
			return err
		}
		taken = state != store.CommentLeft
		return poke(ctx, tx, tie.ID)
	})
	if store.NotFound(err) {
		return false, nil
	}
	return taken, err
}

// assign stores whether a mention that no look has seen is for the tied conversation.
func assign(
	ctx context.Context, tx *store.Tx, a agent.Agent, tie store.Pull, id chat.MessageID, admitted bool,
) (store.CommentState, error) {
	c, err := tx.GetConversation(ctx, tie.ConversationID)
	if err != nil {
		return "", err
	}
	opener, err := tx.GetTurn(ctx, tie.TurnID)
	if err != nil {
		return "", err
	}
	state := store.CommentLeft
	if admitted && tie.State == forge.Open && !opener.Private && followsTie(c, a, tie) {
		state = store.CommentHanded
	}
	return state, tx.SetPullComment(ctx, tie.ID, id, state)
}

// admitsAuthor looks a comment's author up. known is false once the look has made as many look-ups as it may.
func (l *look) admitsAuthor(ctx context.Context, c forge.Comment) (admitted, known bool, err error) {
	admitted, known = l.admitted[c.Author.ID]
	if known || len(l.admitted) >= maxLookUps {
		return admitted, known, nil
	}
	author, err := followup.LookUp(ctx, l.host.Surface, c.Address, c.Author)
	if err != nil {
		return false, false, err
	}
	admitted, err = l.Accounts.AdmitsOnForge(ctx, l.Store.Queries, l.agent.Allow, author, l.host.On)
	l.admitted[c.Author.ID] = admitted
	return admitted, true, err
}

// isSettled reports whether a comment will never go to the agent, or has done so.
func (l *look) isSettled(c forge.Comment) bool {
	state, marked := l.marks[c.ID]
	if !marked {
		state = l.states[c.ID]
	}
	return c.Author.Bot || state == store.CommentDone || state == store.CommentLeft
}

// mayAsk reports whether a comment could be a request to the agent. Talk on the timeline is one only with a mention.
func mayAsk(c forge.Comment) bool {
	_, isCommand := command.Parse(chat.Inbound{Text: c.Body})
	if c.MentionsApp {
		// A command with a mention is for the pull request's own conversation.
		return !isCommand
	}
	inReview := c.Verdict != "" || c.Thread != ""
	return inReview && !c.Resolved && strings.TrimSpace(c.Body) != ""
}

// freshComments lists the comments that are for the conversation and have had no turn. It marks the rest as left.
func (l *look) freshComments(ctx context.Context) (fresh []forge.Comment, _ error) {
	self, err := l.Store.GetApp(ctx, l.host.ID)
	if err != nil {
		return nil, err
	}
	for _, c := range l.seen.comments {
		if l.isSettled(c) || c.Author.ID == self.Person {
			continue
		}
		if !mayAsk(c) || c.At.Before(l.tie.RestoredAt.Time) {
			l.marks[c.ID] = store.CommentLeft
			continue
		}
		admitted, known, err := l.admitsAuthor(ctx, c)
		switch {
		case err != nil:
			return nil, err
		case !known:
			l.lookAgainIn(firstPoll)
		case admitted:
			fresh = append(fresh, c)
		default:
			l.marks[c.ID] = store.CommentLeft
		}
	}
	return fresh, nil
}

// leaveComments is for a pull request that gets no follow-ups. A mention that it was handed earlier is still answered.
func (l *look) leaveComments() {
	var handed []forge.Comment
	for _, c := range l.seen.comments {
		switch {
		case l.isSettled(c):
		case l.states[c.ID] == store.CommentHanded:
			handed = append(handed, c)
		default:
			l.marks[c.ID] = store.CommentLeft
		}
	}
	l.passOver(handed)
}

// passOver gives up comments that were for the conversation. Whoever mentioned the app is told so.
func (l *look) passOver(comments []forge.Comment) {
	var mentions []forge.Comment
	for _, c := range comments {
		l.marks[c.ID] = store.CommentDone
		if c.MentionsApp {
			mentions = append(mentions, c)
		}
	}
	l.reply(placesOf(mentions), sayNotTakenUp)
}
