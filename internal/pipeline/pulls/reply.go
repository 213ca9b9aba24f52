package pulls

import (
	"context"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/forge"
	"parley/internal/domain/output"
	"parley/internal/store"
)

const (
	// maxReplies is how many review threads get an answer of Parley's after one turn. The rest share the timeline's.
	maxReplies = 10
	// maxReply is the most of a turn's answer that is repeated on the pull request.
	maxReply = 20 << 10
)

// place is where on a pull request a comment is answered: the id of its review thread, or timeline.
type place string

const timeline place = ""

func placeOf(c forge.Comment) place { return place(c.Thread) }

// placesOf lists where comments are owed an answer. A review's own text is answered by the answers to its comments.
func placesOf(comments []forge.Comment) (places []place) {
	onLines := slices.ContainsFunc(comments, func(c forge.Comment) bool { return c.Thread != "" })
	for _, c := range comments {
		introduces := c.Verdict != "" && onLines && !c.MentionsApp
		if !introduces && !slices.Contains(places, placeOf(c)) {
			places = append(places, placeOf(c))
		}
	}
	return places
}

// lastOwnComments finds the app's newest comment in each place.
func (l *look) lastOwnComments(ctx context.Context) (map[place]chat.MessageID, error) {
	self, err := l.Store.GetApp(ctx, l.host.ID)
	own := map[place]chat.MessageID{}
	for _, c := range l.seen.comments {
		if c.Author.ID == self.Person && c.Verdict == "" {
			own[placeOf(c)] = c.ID
		}
	}
	return own, err
}

// endFollowUp closes the last follow-up, once the conversation is idle. It answers the comments that the agent has not.
func (l *look) endFollowUp(ctx context.Context) error {
	asked := l.progress.Asked
	if asked == nil {
		return nil
	}
	l.progress.Asked = nil
	input, err := l.Store.GetInput(ctx, l.conversation.ID, asked.Message)
	if store.NotFound(err) {
		// The conversation has handed it back.
		l.progress.Dealt = asked.Before
		return nil
	}
	if err != nil {
		return err
	}
	for _, id := range asked.Comments {
		l.marks[id] = store.CommentDone
	}
	unanswered, err := l.unanswered(ctx, asked)
	if err != nil || len(unanswered) == 0 || asked.At.Before(l.tie.RestoredAt.Time) {
		return err
	}
	text, err := l.answerOf(ctx, input.TurnID)
	if err != nil {
		return err
	}
	l.reply(unanswered, text)
	return nil
}

// unanswered lists the places in which the app has said nothing since it was asked, and that are still open.
func (l *look) unanswered(ctx context.Context, asked *Asked) (places []place, _ error) {
	own, err := l.lastOwnComments(ctx)
	for _, c := range l.seen.comments {
		at := placeOf(c)
		before, owed := asked.Owed[at]
		waits := owed && own[at] == before && !c.Resolved && slices.Contains(asked.Comments, c.ID)
		if waits && !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	return places, err
}

// answerOf is what the pull request may be told of a turn. The id is empty if the follow-up never had one.
func (l *look) answerOf(ctx context.Context, id chat.TurnID) (string, error) {
	if id == "" {
		return sayNotTakenUp, nil
	}
	turn, err := l.Store.GetTurn(ctx, id)
	if err != nil || turn.Ending != event.Answered {
		return sayUnfinished, err
	}
	repeatable, err := l.readersCanReadThread(ctx)
	if err != nil || !repeatable || turn.Private {
		return sayAnsweredElsewhere, err
	}
	summary, err := l.Store.Summary(ctx, l.conversation.ID, id, turn.FirstSeq, "")
	if err != nil {
		return "", err
	}
	answer := strings.TrimSpace(output.Markdown(&summary))
	if answer == "" {
		return sayAnsweredElsewhere, nil
	}
	return chat.Clip(answer, maxReply), nil
}

// readersCanReadThread reports whether the thread is open to all who can read the pull request.
func (l *look) readersCanReadThread(ctx context.Context) (bool, error) {
	m, err := l.thread(ctx)
	if err != nil {
		return false, err
	}
	return l.readers(m).Include(ctx, l.host, l.seen.pull.Repository)
}

// reply owes each of some places the same Markdown.
func (l *look) reply(places []place, text string) {
	threads := slices.DeleteFunc(slices.Clone(places), func(at place) bool { return at == timeline })
	threads = threads[:min(len(threads), maxReplies)]
	var addresses []chat.Address
	for _, at := range threads {
		i := slices.IndexFunc(l.seen.comments, func(c forge.Comment) bool { return placeOf(c) == at })
		addresses = append(addresses, l.seen.comments[i].Address)
	}
	if len(threads) < len(places) {
		addresses = append(addresses, l.seen.pull.Address)
	}
	for _, to := range addresses {
		l.effects = append(l.effects, func(ctx context.Context, tx *store.Tx) error {
			return l.Outbox.Message(ctx, tx, l.host.ID, chat.Inbound{Address: to}, text)
		})
	}
}
