package inbox

import (
	"context"
	"slices"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/command"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// refuseEvery is how often one person is told that an agent does not serve them.
	refuseEvery = 10 * time.Minute
	sayTooOld   = "A message here was sent over an hour ago, while Parley was out of reach. " +
		"Please send it again if you still need an answer."
)

// routing is one stored message on its way to a decision.
type routing struct {
	inbox *Inbox
	store *store.Store
	row   store.Message
	// m is the row's message, with what has been looked up since.
	m     chat.Inbound
	app   surface.App
	agent agent.Agent
	// newer is ready when the thread may have a newer message.
	newer <-chan struct{}

	// self is the app on its surface, and neighbours are the other agents' apps there.
	self       chat.PersonID
	neighbours map[chat.PersonID]surface.App
	// conversation is zero while the agent has none in this thread.
	conversation store.Conversation
	// roster and mode are the channel's.
	roster []chat.AgentID
	mode   route.ReplyMode
	// claims is true when the message makes its thread the agent's own.
	claims bool
}

// effect is what a decision writes besides its reason.
type effect func(context.Context, *store.Tx) error

// route decides what becomes of a stored message, and commits that together with the work it causes.
func (in *Inbox) route(ctx context.Context, row store.Message, newer <-chan struct{}) error {
	r := &routing{
		inbox: in,
		store: in.Store,
		row:   row,
		m:     row.Message.V,
		app:   in.Apps.Get()[row.App],
		agent: in.Agents.Get()[row.Agent],
		newer: newer,
	}
	reason, then, err := r.decide(ctx)
	if err != nil {
		return err
	}
	if taken(reason) {
		if err := in.backfill(ctx, r.app, r.m); err != nil {
			return err
		}
		// An earlier message that the backfill has found goes first, and this one is routed again after it.
		first, err := in.Store.NextUndecided(ctx, row.Lane)
		if err != nil || first.MessageID != row.MessageID {
			return err
		}
	}
	return in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return r.commit(ctx, tx, reason, then) })
}

// commit writes a decision, unless it is for a bot that has reached a limit.
func (r *routing) commit(ctx context.Context, tx *store.Tx, reason route.Reason, then effect) error {
	if reason == route.NamedBot {
		limited, err := r.limitBot(ctx, tx)
		if err != nil {
			return err
		}
		if limited != route.NamedBot {
			return r.record(ctx, tx, limited)
		}
	}
	if err := r.record(ctx, tx, reason); err != nil {
		return err
	}
	if err := r.hintAtMention(ctx, tx, reason); err != nil {
		return err
	}
	if err := r.claimThread(ctx, tx); err != nil || then == nil {
		return err
	}
	return then(ctx, tx)
}

// taken reports whether the agent or a command gets the message.
func taken(reason route.Reason) bool { return reason.Addresses() || reason == route.Command }

// record stores the decision's reason.
func (r *routing) record(ctx context.Context, tx *store.Tx, reason route.Reason) error {
	// Other people's talk is not kept. A reply is, for a while, in case it overtook its root.
	var keep store.Inbound
	if reason == route.NotOwnThread {
		keep = r.row.Message
	}
	var bot chat.PersonID
	if r.m.Sender.Bot {
		bot = r.m.Sender.ID
	}
	return tx.DecideMessage(ctx, store.DecideMessageParams{
		App: r.row.App, Channel: r.row.Channel, MessageID: r.row.MessageID, Reason: reason, Message: keep,
		Unseen: r.m.Kind == chat.Post && !taken(reason) && r.m.Sender.ID != r.self, Bot: bot,
	})
}

// claimThread stores the agent's claim to the thread, if the message makes one.
func (r *routing) claimThread(ctx context.Context, tx *store.Tx) error {
	if !r.claims {
		return nil
	}
	claimed := r.m.Thread
	if r.m.Main {
		claimed.ID = string(r.m.ID)
	}
	lane := store.Lane(r.row.App, claimed)
	if err := tx.ClaimThread(ctx, lane); err != nil {
		return err
	}
	if !r.m.PostedAt.IsZero() {
		// The replies so far were written before an edit called the agent in.
		return nil
	}
	return tx.ReopenReplies(ctx, lane)
}

// decide returns why the message is taken or left, and what else to write, which may be nil.
func (r *routing) decide(ctx context.Context) (route.Reason, effect, error) {
	switch {
	case r.app.Surface == nil:
		return route.NoAgent, nil, nil
	case r.m.Kind == chat.Edited:
		return r.decideEdit(ctx)
	case r.m.Kind == chat.Deletion:
		return route.Deletion, r.dropDeleted, nil
	}
	facts, err := r.facts(ctx)
	if err != nil {
		return "", nil, err
	}
	if r.m.Leaked && !r.m.Sender.Bot {
		then, err := r.leaked(ctx)
		return route.Leaked, then, err
	}
	if deleted, err := r.wasDeleted(ctx); deleted || err != nil {
		return route.Deleted, nil, err
	}
	if !r.m.Sender.Bot {
		reason, then, err := r.decidePerson(ctx, facts)
		// The look-up may show that the sender is a bot after all.
		if reason != route.FromBot || err != nil {
			return reason, then, err
		}
	}
	return r.decideBot(ctx, facts)
}

// decidePerson is decide for a message that is not known to be a bot's.
func (r *routing) decidePerson(ctx context.Context, facts route.Facts) (_ route.Reason, _ effect, err error) {
	reason := route.Address(r.m, facts)
	call, isCommand := command.Parse(r.m)
	if isCommand {
		reason, err = r.addressCommand(ctx, call, facts, reason)
	} else {
		reason, err = r.addressPost(ctx, facts, reason)
	}
	if err != nil || !reason.Addresses() {
		return reason, nil, err
	}
	r.claims = route.Claims(r.m, facts) || r.m.Root && len(call.To) == 1 || reason == route.Elected

	if refused, then, err := r.checkSender(ctx, call); refused != "" || err != nil {
		return refused, then, err
	}
	if vanished, err := r.complete(ctx); vanished || err != nil {
		return route.Vanished, nil, err
	}
	if isCommand {
		then, err := r.command(ctx, call)
		return route.Command, then, err
	}
	if tied, err := r.inbox.Pulls.Take(ctx, r.app, r.m); tied || err != nil {
		return route.Tied, nil, err
	}
	if r.agent.Disabled {
		return route.Disabled, r.decline(r.agent.Unavailable()), nil
	}
	if askToConnect, err := r.unpaid(ctx, r.store.Queries); askToConnect != nil || err != nil {
		return route.NoLogin, askToConnect, err
	}
	then, err := r.submit(ctx, reason)
	return reason, then, err
}

// mayAnswer holds the reasons for which a post that is not addressed to the agent may still answer its question.
var mayAnswer = []route.Reason{route.NotOwnThread, route.NotFollowed, route.SharedChannel, route.NotMentioned}

// addressPost gives the agent a post that does not address it, if the post answers its question or it wins an election.
func (r *routing) addressPost(ctx context.Context, facts route.Facts, reason route.Reason) (route.Reason, error) {
	if slices.Contains(mayAnswer, reason) && r.conversation.ID != "" && !facts.NeedsMention {
		_, _, answers, err := r.inbox.Asks.AnsweredBy(ctx, r.store.Queries, r.conversation.ID, r.m)
		if err != nil {
			return "", err
		}
		if answers {
			reason = route.Answers
		}
	}
	if r.mode.Elects(r.m, facts, reason) {
		return r.elect(ctx)
	}
	return reason, nil
}

// checkSender looks the sender up. It returns why their message is refused, or no reason if it is not.
func (r *routing) checkSender(ctx context.Context, call command.Call) (route.Reason, effect, error) {
	sender, err := lookUpSender(ctx, r.app, r.agent, r.m)
	if err != nil {
		return "", nil, err
	}
	r.m.Sender = sender
	admitted, err := r.inbox.admits(ctx, r.agent, r.m, call)
	switch {
	case err != nil:
		return "", nil, err
	case sender.Bot:
		return route.FromBot, nil, nil
	case !admitted:
		return route.NotAllowed, r.refuse, nil
	case r.isStale():
		return route.TooOld, r.decline(sayTooOld), nil
	}
	return "", nil, nil
}

func (r *routing) isStale() bool { return r.m.Late && r.row.ReceivedAt.Sub(r.m.SentAt) > staleAfter }

// complete fills in what the delivery left out. vanished is true if the surface has lost what the message is about.
func (r *routing) complete(ctx context.Context) (vanished bool, err error) {
	if previewer, ok := r.app.Surface.(surface.Previewer); ok {
		if err := previewer.AddPreviews(ctx, &r.m); err != nil {
			r.inbox.Log.Warn("cannot read a message's previews", "app", r.app.ID, "err", err)
		}
	}
	r.m.Text = surface.NameMentions(ctx, r.app.Surface, r.m)
	r.m.Zone = surface.ZoneOf(ctx, r.app.Surface, r.m)
	completer, ok := r.app.Surface.(surface.Completer)
	if !ok {
		return false, nil
	}
	err = surface.Repeat(ctx, (*surface.Error).Temporary, func() error { return completer.Complete(ctx, &r.m) })
	if err != nil && surface.Classify(err).Final() {
		return true, nil
	}
	return false, err
}

func (r *routing) decline(text string) effect {
	return func(ctx context.Context, tx *store.Tx) error {
		return r.inbox.Outbox.Decline(ctx, tx, r.app.ID, r.m, text)
	}
}

// refuse tells the sender that the agent does not serve them, unless they were told a moment ago.
func (r *routing) refuse(ctx context.Context, tx *store.Tx) error {
	now := time.Now()
	due, err := tx.NoteRefusal(ctx, store.NoteRefusalParams{
		App: r.app.ID, Person: r.m.Sender.ID, Now: store.At(now), QuietSince: store.At(now.Add(-refuseEvery)),
	})
	if err != nil || due == 0 && !r.app.Surface.Limits().AwaitsReply {
		return err
	}
	return r.inbox.Outbox.TurnAway(ctx, tx, r.app.ID, r.m, refusal(r.agent))
}

// submit passes the message to its conversation.
func (r *routing) submit(ctx context.Context, why route.Reason) (effect, error) {
	begin, err := r.prepareConversation(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.yield(ctx); err != nil {
		return nil, err
	}
	var rank int64
	if r.app.Surface.Limits().InOrder {
		rank = int64(slices.Index(r.m.Mentions, r.self) + 1)
	}
	return func(ctx context.Context, tx *store.Tx) error {
		c, err := begin(ctx, tx)
		if err != nil {
			return err
		}
		return r.inbox.Submit(ctx, tx, store.NewInput{
			Conversation: c.ID, Request: store.AnswerRequest{}, Message: r.m, Reason: why, Rank: rank,
		})
	}, nil
}

// beginFunc returns a thread's conversation, and begins it if need be.
type beginFunc func(context.Context, *store.Tx) (store.Conversation, error)

// prepareConversation does the look-up that beginning a conversation needs, since a transaction makes no network call.
func (r *routing) prepareConversation(ctx context.Context) (beginFunc, error) {
	place, err := r.inbox.locate(ctx, r.app, &r.m)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, tx *store.Tx) (store.Conversation, error) {
		if r.conversation.ID != "" {
			return r.conversation, followRepository(ctx, tx, r.app, r.conversation, place)
		}
		return beginConversation(ctx, tx, newConversation(r.app.ID, r.agent.ID, r.m.Thread, place))
	}, nil
}
