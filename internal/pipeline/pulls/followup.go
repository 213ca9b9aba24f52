package pulls

import (
	"context"
	"errors"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/people/login"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
)

// Asked is a follow-up that has been added to a conversation's inbox.
type Asked struct {
	Message chat.MessageID `json:"message"`
	At      time.Time      `json:"at"`
	// Before is what had been dealt with, in case the conversation hands the follow-up back.
	Before   Dealt            `json:"before"`
	Comments []chat.MessageID `json:"comments,omitempty"`
	// Owed has the places where an answer is owed, each with the app's last comment there at the time.
	Owed map[place]chat.MessageID `json:"owed,omitempty"`
}

// followUp carries out a decision that has news for the thread.
func (l *look) followUp(ctx context.Context, d decision, before Dealt) error {
	m, served, err := followup.Renewer{
		Store: l.Store.Queries, Places: l.Inbox, Accounts: l.Accounts, App: l.Apps.Get()[l.conversation.App], Agent: l.agent,
	}.Renew(ctx, l.conversation, l.tie.Message.V)
	if err != nil {
		return err
	}
	hidden, err := l.hiddenFrom(ctx, m)
	if err != nil {
		return err
	}
	if hidden {
		l.decline(d.turn, l.sayHidden())
		return nil
	}
	if l.conversation.IsChild() && m.Public && !l.tie.Message.V.Public {
		// The thread has never been shown what the child remembers.
		l.decline(d.turn, l.sayChildHidden())
		return nil
	}
	if !d.tell.empty() {
		l.tell(l.sayHandedOver(d.tell))
	}
	if d.turn.empty() {
		return nil
	}
	if !served {
		l.decline(d.turn, l.sayNews(d.turn)+" "+l.sayLostAccess(m.Sender))
		return nil
	}
	obstacle, err := l.obstacle(ctx, m, d.turn)
	if err != nil {
		return err
	}
	if obstacle != "" {
		l.decline(d.turn, l.sayNews(d.turn)+" "+obstacle)
		return nil
	}
	return l.ask(ctx, m, d.turn, before)
}

// decline tells the thread why news gets no turn. That is no try, so it counts against no limit.
func (l *look) decline(n news, why string) {
	l.tell(why)
	l.passOver(n.comments)
	dealt := &l.progress.Dealt
	if len(n.failed) > 0 {
		dealt.Tries--
	}
	if len(n.comments) > 0 {
		dealt.Reviews--
	}
	if n.conflict {
		dealt.Conflicts--
	}
}

// ask adds the input.
func (l *look) ask(ctx context.Context, m chat.Inbound, n news, before Dealt) error {
	own, err := l.lastOwnComments(ctx)
	if err != nil {
		return err
	}
	m.ID = chat.MessageID("pull-" + store.NewID())
	m.FollowUp = chat.FollowUp{Tie: l.tie.ID, Commit: l.seen.pull.Commit, Say: l.sayBegun(n)}
	m.Text = l.instructions(n)
	m.About = l.evidence(ctx, n)
	l.submit(store.AnswerRequest{}, m)

	asked := &Asked{Message: m.ID, At: time.Now(), Before: before, Owed: map[place]chat.MessageID{}}
	for _, c := range n.comments {
		l.marks[c.ID] = store.CommentHanded
		asked.Comments = append(asked.Comments, c.ID)
	}
	for _, at := range placesOf(n.comments) {
		asked.Owed[at] = own[at]
	}
	l.progress.Asked = asked
	return nil
}

// thread is the message that led to the pull request, with who can read its thread now.
func (l *look) thread(ctx context.Context) (chat.Inbound, error) {
	app := l.Apps.Get()[l.conversation.App]
	return followup.Thread(ctx, l.Store.Queries, l.Inbox, app, l.conversation, l.tie.Message.V)
}

// readers takes the message that thread gives.
func (l *look) readers(m chat.Inbound) Readers {
	private := l.conversation.Private || m.Place.Private || m.Direct && l.conversation.Surface != chat.API
	r := Readers{On: l.Apps.Get()[l.conversation.App].Surface, Repository: m.Work.URL, WholeTeam: !private && !m.Public}
	if r.share(l.tie.Repository) {
		// It may have been renamed since.
		r.Repository = l.seen.pull.Repository
	}
	return r
}

// hiddenFrom reports whether outsiders can read a thread, and cannot read the pull request.
func (l *look) hiddenFrom(ctx context.Context, thread chat.Inbound) (bool, error) {
	if !thread.Public || l.readers(thread).share(l.seen.pull.Repository) {
		return false, nil
	}
	public, err := l.host.IsPublic(ctx, l.seen.pull.Repository)
	return !public, err
}

// obstacle says why a follow-up cannot run on its requester's login, or is "".
func (l *look) obstacle(ctx context.Context, m chat.Inbound, n news) (string, error) {
	payer, err := l.Logins.PayerFor(ctx, l.Store.Queries, l.agent, m)
	if _, missing := errors.AsType[*login.NoPayerError](err); missing {
		return l.sayNoLogin(m.Sender), nil
	}
	if err != nil || payer.Kind != login.Plan {
		return "", err
	}
	// A runtime cannot hide a plan's credentials from its own tools, so nobody else may direct those.
	holder, err := l.Accounts.Of(ctx, l.Store.Queries, m.Sender.ID.On(m.Thread.Surface))
	byOther := func(c forge.Comment) bool { return !slices.Contains(holder.Identities, c.Author.ID.On(l.host.On)) }
	if slices.ContainsFunc(n.comments, byOther) {
		return l.sayPlanPays(), err
	}
	return "", err
}

// Outdated reports whether a follow-up that has not had its turn yet is about a pull request that has moved on, or is
// no longer wanted.
func (s *Service) Outdated(ctx context.Context, m chat.Inbound) (bool, error) {
	tie, err := s.Store.GetPull(ctx, m.FollowUp.Tie)
	if store.NotFound(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	c, err := s.Store.GetConversation(ctx, tie.ConversationID)
	if err != nil {
		return false, err
	}
	movedOn := tie.State != forge.Open || tie.Tip != m.FollowUp.Commit
	return movedOn || !followsTie(c, s.Agents.Get()[c.Agent], tie), nil
}

// TakeBack removes a follow-up that is not to have its turn now. A later look adds another if the news still stands.
func (s *Service) TakeBack(ctx context.Context, tx *store.Tx, in store.Input) error {
	if err := tx.DeleteInput(ctx, in.ID); err != nil {
		return err
	}
	return s.Revisit(ctx, tx, in.ConversationID)
}

// Restart has a conversation's pull requests begin as if nothing had been tried yet.
func (s *Service) Restart(ctx context.Context, tx *store.Tx, id chat.ConversationID) error {
	ties, err := tx.PullsOf(ctx, id)
	if err != nil {
		return err
	}
	for _, tie := range ties {
		if err := restart(ctx, tx, tie.ID); err != nil {
			return err
		}
	}
	return s.Revisit(ctx, tx, id)
}

func restart(ctx context.Context, tx *store.Tx, id string) error {
	tie, err := tx.RevisePull(ctx, id)
	if err != nil {
		return err
	}
	progress, err := progressOf(tie)
	if err != nil {
		return err
	}
	progress.Dealt = Dealt{}
	if progress.Asked != nil {
		progress.Asked.Before = Dealt{}
	}
	text, err := progress.encode()
	if err != nil {
		return err
	}
	return tx.SetPullProgress(ctx, id, text)
}
