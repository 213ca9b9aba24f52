package pulls

import (
	"context"
	"errors"
	"slices"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// While a new commit's checks have not finished, a look is repeated after as long again as the commit is old, from
// firstPoll until the sweep takes over. Not every forge sends a webhook for every check.
const firstPoll = 20 * time.Second

// look is one reading of a pull request, with all that is to be stored because of it.
type look struct {
	*Service
	tie          store.Pull
	conversation store.Conversation
	agent        agent.Agent
	host         surface.ForgeApp
	// activity is read before the forge is, so that the forge shows all that the conversation had done by then.
	activity activity
	seen     seen
	// admitted holds the verdicts on the comments' authors.
	admitted map[chat.PersonID]bool

	progress Progress
	// states holds the comments' stored states, and marks the new ones.
	states, marks map[chat.MessageID]store.CommentState
	effects       []effect
	// changed is true if something has happened since the last look.
	changed bool
	// again is how soon to look again, or 0.
	again time.Duration
}

// effect is something that a look writes besides its tie.
type effect func(context.Context, *store.Tx) error

// activity is what a conversation is doing.
type activity struct {
	// busy is true while a turn runs or a message waits for one.
	busy     bool
	lastTurn chat.TurnID
}

func activityOf(ctx context.Context, q *store.Queries, id chat.ConversationID) (a activity, _ error) {
	// An input is taken together with the start of its turn, so this order misses neither.
	open, err := q.OpenInputs(ctx, id)
	if err != nil {
		return a, err
	}
	a.busy = slices.ContainsFunc(open, func(in store.Input) bool { return in.Kind == store.InputMessage })
	last, err := q.LastTurns(ctx, id, 1)
	if err != nil || len(last) == 0 {
		return a, err
	}
	a.lastTurn = last[0].ID
	a.busy = a.busy || last[0].Ending == ""
	return a, nil
}

// errOvertaken means that the tie or its conversation has changed during a look.
var errOvertaken = errors.New("the look was overtaken")

func (s *Service) look(ctx context.Context, tie store.Pull) error {
	opener, err := s.Store.GetTurn(ctx, tie.TurnID)
	switch {
	case err != nil:
		return err
	case opener.Private:
		return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return s.untie(ctx, tx, tie) })
	case opener.Reader != "":
		// The turn is held, and may yet become private. Its end asks for the next look.
		return nil
	}
	host, ok := s.forgeOf(tie)
	if !ok {
		return surface.Refusal("the agent has no app on that forge")
	}
	if tie.Number == 0 {
		return s.find(ctx, host, tie)
	}
	l := &look{
		Service: s, tie: tie, host: host, agent: s.Agents.Get()[tie.Agent],
		admitted: map[chat.PersonID]bool{}, marks: map[chat.MessageID]store.CommentState{},
	}
	if err := l.run(ctx); err != nil {
		return err
	}
	err = s.Store.Write(ctx, l.save)
	if errors.Is(err, errOvertaken) {
		return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return poke(ctx, tx, tie.ID) })
	}
	return err
}

// run works out what is to be stored. It writes nothing.
func (l *look) run(ctx context.Context) error {
	replying, err := l.readStored(ctx)
	if err != nil {
		return err
	}
	if err := l.readForge(ctx); err != nil {
		return err
	}
	switch {
	case l.activity.busy && l.seen.pull.State == forge.Open, l.activity.busy && l.progress.Asked != nil:
		// The end of the turn asks for the next look. Messages that are withdrawn leave that to the sweep.
	case replying && l.progress.Asked != nil:
		l.lookAgainIn(firstPoll)
	default:
		if err := l.endFollowUp(ctx); err != nil {
			return err
		}
		if err := l.takeNews(ctx); err != nil {
			return err
		}
	}
	return l.updateLine(ctx)
}

// readStored reports whether an answer by the agent is still on its way to the pull request.
func (l *look) readStored(ctx context.Context) (replying bool, err error) {
	if l.progress, err = progressOf(l.tie); err != nil {
		return false, err
	}
	if l.conversation, err = l.Store.GetConversation(ctx, l.tie.ConversationID); err != nil {
		return false, err
	}
	if l.activity, err = activityOf(ctx, l.Store.Queries, l.conversation.ID); err != nil {
		return false, err
	}
	rows, err := l.Store.PullComments(ctx, l.tie.ID)
	if err != nil {
		return false, err
	}
	l.states = map[chat.MessageID]store.CommentState{}
	for _, row := range rows {
		l.states[row.MessageID] = row.State
	}
	return l.Store.OwesMessage(ctx, l.tie.Lane)
}

// takeNews decides what the pull request's checks, comments and conflicts lead to.
func (l *look) takeNews(ctx context.Context) error {
	if l.seen.pull.State != forge.Open || !followsTie(l.conversation, l.agent, l.tie) {
		l.leaveComments()
		l.progress.Waiting = Waiting{}
		return nil
	}
	comments, err := l.freshComments(ctx)
	if err != nil {
		return err
	}
	heard, err := l.Store.LastHeard(ctx, l.conversation.Root())
	if err != nil && !store.NotFound(err) {
		return err
	}
	d := decide(l.progress.Dealt, l.progress.Waiting, sight{
		pull: l.seen.pull, checks: l.seen.checks, comments: comments, heard: heard,
		since: l.tie.RestoredAt.Time, now: time.Now(),
	})
	before := l.progress.Dealt
	l.progress.Dealt, l.progress.Waiting = d.dealt, d.waiting
	l.lookAgainIn(d.again)
	l.pollChecks()
	l.passOver(d.unheeded)
	if d.turn.empty() && d.tell.empty() {
		return nil
	}
	l.changed = true
	return l.followUp(ctx, d, before)
}

func (l *look) pollChecks() {
	finished := len(l.seen.checks) > 0 && !slices.ContainsFunc(l.seen.checks, isPending)
	if quiet := time.Since(l.tie.ChangedAt.Time); !finished && quiet < sweepEvery/2 {
		l.lookAgainIn(max(quiet, firstPoll))
	}
}

func isPending(c forge.Check) bool { return c.State == forge.Pending }

func (l *look) lookAgainIn(d time.Duration) {
	if l.again == 0 || d > 0 && d < l.again {
		l.again = d
	}
}

// tell gives the thread a line by Parley.
func (l *look) tell(text string) {
	l.effects = append(l.effects, func(ctx context.Context, tx *store.Tx) error {
		return l.Outbox.Notice(ctx, tx, l.conversation.App, l.tie.Message.V, text)
	})
	l.log(text)
}

// log puts a line in the log of a conversation that has no thread. Only the conversation's owner may write there.
func (l *look) log(text string) {
	if l.conversation.Surface != chat.API {
		return
	}
	m := l.tie.Message.V
	m.ID = chat.MessageID(store.NewID())
	m.Sender = chat.Platform
	l.submit(store.ResultRequest{Text: text}, m)
}

func (l *look) submit(request store.Request, m chat.Inbound) {
	l.effects = append(l.effects, func(ctx context.Context, tx *store.Tx) error {
		return followup.Submit(ctx, tx, l.Inbox, l.conversation.ID, request, m)
	})
}

// save stores all that the look has come to, or fails with errOvertaken.
func (l *look) save(ctx context.Context, tx *store.Tx) error {
	activity, err := activityOf(ctx, tx.Queries, l.conversation.ID)
	if err != nil {
		return err
	}
	if !l.activity.busy && activity != l.activity {
		return errOvertaken
	}
	if err := l.saveTie(ctx, tx); err != nil {
		return err
	}
	for id, state := range l.marks {
		if err := tx.SetPullComment(ctx, l.tie.ID, id, state); err != nil {
			return err
		}
	}
	for _, write := range l.effects {
		if err := write(ctx, tx); err != nil {
			return err
		}
	}
	pull := l.seen.pull
	if pull.State == forge.Open && pull.Mergeable == forge.Unknown && (l.changed || l.again == 0) {
		if err := probeLater(ctx, tx, probeJob{Tie: l.tie.ID}); err != nil {
			return err
		}
	}
	if l.again == 0 {
		return nil
	}
	return lookLater(ctx, tx, lookJob{Tie: l.tie.ID, Revision: l.tie.Revision + 1}, l.again)
}

func (l *look) saveTie(ctx context.Context, tx *store.Tx) error {
	progress, err := l.progress.encode()
	if err != nil {
		return err
	}
	pull := l.seen.pull
	row := store.SavePullParams{
		ID: l.tie.ID, Revision: l.tie.Revision, URL: pull.Repository, Number: l.tie.Number, Base: store.Text(pull.Base),
		Tip: pull.Commit, State: pull.State, Lane: l.tie.Lane, Progress: progress, ChangedAt: l.tie.ChangedAt,
	}
	if l.changed {
		row.ChangedAt = store.Now()
	}
	row.DueAt = nextDue(pull.State, row.ChangedAt.Time, time.Now())
	if l.again > 0 {
		// The next look's job is lost if its node dies.
		row.DueAt = store.At(time.Now().Add(l.again + lostAfter))
	}
	saved, err := tx.SavePull(ctx, row)
	if err == nil && saved == 0 {
		return errOvertaken
	}
	return err
}
