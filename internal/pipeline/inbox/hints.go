package inbox

import (
	"context"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

// Hints tell a person in a room why their post got silence. Elsewhere a hint would come as a DM, for mere talk.
const (
	hintNeedsMention = "No agent answers here without a mention."
	hintNoElection   = "No agent was picked to answer, since the model call that picks one failed. " +
		"The server's log has the cause."
	hintTooMany = "No agent was picked to answer, since this room has had too many posts in a short time."
	// electionHintEvery is how often one person is told that a thread's elections fail.
	electionHintEvery = time.Minute
)

// needMention holds the reasons of a post that names nobody, and that only a mention would have had answered.
var needMention = []route.Reason{route.NotOwnThread, route.NotFollowed, route.NotMentioned, route.SharedChannel}

// hintAtMention tells a person, once in each thread, that every agent has left their post for want of a mention.
func (r *routing) hintAtMention(ctx context.Context, tx *store.Tx, reason route.Reason) error {
	if r.m.Thread.Surface != chat.Rooms || len(r.m.Mentions) > 0 || !slices.Contains(needMention, reason) {
		return nil
	}
	// Each agent decides by itself. The lock lets the last to do so see what the others have decided.
	if err := tx.LockRoom(ctx, r.m.Thread.Channel); err != nil {
		return err
	}
	copies, err := tx.FindMessages(ctx, r.m.ID)
	if err != nil {
		return err
	}
	var agents []chat.AgentID
	for _, m := range copies {
		if !slices.Contains(needMention, m.Reason) {
			return nil
		}
		agents = append(agents, m.Agent)
	}
	// A reply that has overtaken its root may yet be answered.
	roots, err := tx.FindMessages(ctx, chat.MessageID(r.m.Thread.ID))
	if err != nil || slices.ContainsFunc(roots, func(m store.Message) bool { return m.Reason == route.Undecided }) {
		return err
	}
	return r.hint(ctx, tx, "mention", time.Time{}, hintNeedsMention, agents)
}

// hintAtElection tells a person why no election could pick among the candidates.
func (r *routing) hintAtElection(ctx context.Context, why string, candidates []chat.AgentID) error {
	if r.m.Thread.Surface != chat.Rooms {
		return nil
	}
	return r.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return r.hint(ctx, tx, "election", time.Now().Add(-electionHintEvery), why, candidates)
	})
}

// hint says privately why nobody answers and whom to mention, unless the sender has had that kind of hint in the thread
// after quietSince.
func (r *routing) hint(
	ctx context.Context, tx *store.Tx, kind string, quietSince time.Time, why string, agents []chat.AgentID,
) error {
	var mentions []string
	for _, id := range agents {
		if a := r.inbox.Agents.Get()[id]; a.Unavailable() == "" {
			mentions = append(mentions, "@"+a.Handle)
		}
	}
	if len(mentions) == 0 {
		return nil
	}
	// The hint is the thread's, whichever app gives it.
	key := chat.AppID(store.Lane(chat.AppID(kind), r.m.Thread))
	due, err := tx.NoteRefusal(ctx, store.NoteRefusalParams{
		App: key, Person: r.m.Sender.ID, Now: store.Now(), QuietSince: store.At(quietSince),
	})
	if err != nil || due == 0 {
		return err
	}
	text := why + " To ask one, add " + strings.Join(mentions, " or ") + " to your post."
	return r.inbox.Outbox.PrivateNotice(ctx, tx, r.app.ID, r.m, text)
}
