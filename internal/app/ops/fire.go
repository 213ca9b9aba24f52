package ops

import (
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

// Fire begins a trigger's conversation, once however often it is called.
func (s *Service) Fire(ctx context.Context, f trigger.Firing) (err error) {
	ctx, cancel := context.WithTimeout(ctx, wakeFor)
	defer cancel()
	a, wanted := s.Agents.Get()[f.Agent], true
	wake := inbox.Wake{ID: messageID(string(f.Agent), f.Key), Text: f.Text, Fired: f.At}
	if f.Cause != nil {
		wake.Cause = f.Cause.Occurrence
		wanted, err = s.wants(ctx, a, *f.Cause)
	}
	switch {
	case err != nil || !wanted:
	case f.Comment:
		if wake.App, wake.To = s.Apps.Get()[f.Cause.App], f.Cause.Post.Address; wake.App.Surface != nil {
			_, err = s.Inbox.Wake(ctx, wake)
		}
	case f.Channel != "" || f.User != "":
		_, err = s.wake(ctx, a, surface.Target{Person: f.User, Channel: f.Channel}, wake)
	default:
		err = s.beginRun(ctx, f)
	}
	refusal, refused := errors.AsType[*Refusal](err)
	if failed, ok := errors.AsType[*surface.Error](err); ok && !failed.Temporary() || refused && refusal.Fault != Unavailable {
		return fmt.Errorf("%w, so %w", err, trigger.ErrHopeless)
	}
	return err
}

// runsPrefix begins the id under which access is granted to all the private runs of one source.
const runsPrefix = "runs:"

// beginRun begins a run that is posted nowhere. It is as private as the source of its event.
func (s *Service) beginRun(ctx context.Context, f trigger.Firing) error {
	send := Send{Text: f.Text, Key: f.Key}
	c := store.AddConversationParams{Agent: f.Agent, Place: chat.Trigger.Name, OneShot: true}
	var run store.PrivateRun
	if f.Cause != nil {
		app, post := s.Apps.Get()[f.Cause.App], f.Cause.Post
		source, err := s.Inbox.PlaceOf(ctx, app, post)
		if err != nil {
			return err
		}
		send.about, send.work, c.Private = post.About, post.Work, source.Private
		run.Source = store.Text(fmt.Sprint(runsPrefix, app.On, "/", f.Cause.Repository))
		if post.Sender.ID != "" && !post.Sender.Bot {
			run.Identity = post.Sender.ID.On(app.On)
		}
	}
	begun, err := s.begin(ctx, Caller{Person: chat.Trigger}, send, c)
	if err != nil || !c.Private {
		return err
	}
	// Nobody can read the run until this is stored, and the firing is repeated until then.
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddPrivateRun(ctx, begun.ID, run.Source, run.Identity)
	})
}

// wants makes the checks that need a call to the surface.
func (s *Service) wants(ctx context.Context, a agent.Agent, c agent.Cause) (_ bool, err error) {
	app, by := s.Apps.Get()[c.App], c.Post.Sender
	if directory, ok := app.Surface.(surface.Directory); ok && !c.Vouched {
		if by, err = directory.Person(ctx, c.Post.Address, by); err != nil || by.Bot {
			return false, err
		}
		if served, err := s.Inbox.Accounts.Admits(ctx, s.Store.Queries, a.Allow, by, app.On); !served {
			return false, err
		}
	}
	if completer, ok := app.Surface.(surface.Completer); ok && len(c.Paths) > 0 {
		c.Occurrence.Paths, err = completer.Paths(ctx, c.Occurrence)
	}
	return app.Surface != nil && c.Paths.Match(c.Occurrence.Paths...), err
}
