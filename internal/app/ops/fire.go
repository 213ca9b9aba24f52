package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/pipeline/inbox"
	"parley/internal/pipeline/trigger"
	"parley/internal/store"
	"parley/internal/surface"
)

// Fire begins a trigger's conversation, once however often it is called. It gives no id if the firing is not wanted.
func (s *Service) Fire(ctx context.Context, f trigger.Firing) (chat.ConversationID, error) {
	ctx, cancel := context.WithTimeout(ctx, wakeFor)
	defer cancel()
	id, err := s.fire(ctx, f)
	if isPermanent(err) {
		return "", fmt.Errorf("%w, so %w", err, trigger.ErrPermanent)
	}
	return id, err
}

// isPermanent reports whether firing again would fail in the same way.
func isPermanent(err error) bool {
	if failed, ok := errors.AsType[*surface.Error](err); ok && !failed.Temporary() {
		return true
	}
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Fault != Unavailable
}

func (s *Service) fire(ctx context.Context, f trigger.Firing) (chat.ConversationID, error) {
	a := s.Agents.Get()[f.Agent]
	wake := inbox.Wake{ID: messageID(string(f.Agent), f.Key), Text: f.Text, Fired: f.At, Scheduled: f.Cause == nil}
	if f.Cause != nil {
		if wanted, err := s.wants(ctx, a, *f.Cause); err != nil || !wanted {
			return "", err
		}
		wake.Cause = s.withDetail(ctx, *f.Cause)
	}
	switch {
	case f.Comment:
		wake.App = s.Apps.Get()[f.Cause.App]
		wake.To = f.Cause.Post.Address
		if wake.App.Surface == nil {
			return "", nil
		}
		c, err := s.Inbox.Wake(ctx, wake)
		return c.ID, err
	case f.Channel != "" || f.User != "":
		woken, err := s.wake(ctx, a, surface.Target{Person: f.User, Channel: f.Channel}, wake)
		return woken.ID, err
	default:
		return s.beginRun(ctx, f, wake.Cause)
	}
}

// withDetail adds what the event's delivery left out. The run goes ahead without that if need be, and is told why.
func (s *Service) withDetail(ctx context.Context, c agent.Cause) chat.Occurrence {
	o := c.Occurrence
	if detailer, ok := s.Apps.Get()[c.App].Surface.(surface.Detailer); ok {
		ctx, cancel := context.WithTimeout(ctx, wakeFor/2)
		defer cancel()
		o.Post = detailer.Detail(ctx, o)
		o.Post.About = s.Inbox.CleanAbout(o.Post.About)
	}
	return o
}

// runsPrefix begins the id under which access is granted to all the private runs of one source.
const runsPrefix = "runs:"

// beginRun begins a run that is posted nowhere. It is as private as the source of its event.
func (s *Service) beginRun(ctx context.Context, f trigger.Firing, cause chat.Occurrence) (chat.ConversationID, error) {
	send := Send{Text: f.Text, Key: f.Key, scheduled: f.Cause == nil}
	c := store.AddConversationParams{Agent: f.Agent, Place: chat.Trigger.Name, OneShot: true}
	var run store.PrivateRun
	if f.Cause != nil {
		app := s.Apps.Get()[f.Cause.App]
		post := cause.Post
		source, err := s.Inbox.PlaceOf(ctx, app, post)
		if err != nil {
			return "", err
		}
		send.about, send.work = post.About, post.Work
		send.omitted = cause.OmittedElsewhere()
		c.Private = source.Private
		// A generic webhook has no repository, and belongs to its agent.
		run.Source = store.Text(fmt.Sprint(runsPrefix, app.On, "/", cmp.Or(f.Cause.Repository, string(f.Agent))))
		if post.Sender.ID != "" && !post.Sender.Bot {
			run.Identity = post.Sender.ID.On(app.On)
		}
	}
	begun, err := s.begin(ctx, Caller{Person: chat.Trigger}, send, c)
	if err != nil || !c.Private {
		return begun.ID, err
	}
	// Nobody can read the run until this is stored, and the firing is repeated until then.
	return begun.ID, s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddPrivateRun(ctx, begun.ID, run.Source, run.Identity)
	})
}

// wants reports whether a trigger wants an event, by the checks that need a call to the surface.
func (s *Service) wants(ctx context.Context, a agent.Agent, c agent.Cause) (_ bool, err error) {
	app := s.Apps.Get()[c.App]
	if directory, ok := app.Surface.(surface.Directory); ok && !c.Vouched {
		by, err := directory.Person(ctx, c.Post.Address, c.Post.Sender)
		if err != nil || by.Bot {
			return false, err
		}
		if served, err := s.Accounts.Admits(ctx, s.Store.Queries, a.Allow, by, app.On); !served {
			return false, err
		}
	}
	if completer, ok := app.Surface.(surface.Completer); ok && len(c.Paths) > 0 {
		c.Occurrence.Paths, err = completer.Paths(ctx, c.Occurrence)
	}
	return app.Surface != nil && c.Paths.Match(c.Occurrence.Paths...), err
}
