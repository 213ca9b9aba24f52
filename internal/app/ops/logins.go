package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/people/login"
	"parley/internal/pipeline/inbox"
	"parley/internal/store"
)

// Logins is what pays for the caller's turns, and for an admin what pays for everyone's.
type Logins struct {
	Own    []login.Connection
	Ways   []login.Way
	Shared []login.Shared
	// Others are by their holder.
	Others map[chat.Identity][]login.Connection
}

// Logins lists them with their health.
func (s *Service) Logins(ctx context.Context, by Caller) (all Logins, err error) {
	if err := by.may(Read); err != nil {
		return all, err
	}
	keeper, q := s.Inbox.Logins, s.Store.Queries
	var errs [3]error
	all.Ways = keeper.Ways()
	all.Own, errs[0] = keeper.Connections(ctx, q, by.Person.ID.On(chat.Rooms))
	if all.Shared, errs[1] = keeper.SharedLogins(ctx, q); by.may(Administer) == nil {
		all.Others, errs[2] = keeper.Everyones(ctx, q)
	}
	return all, errors.Join(errs[:]...)
}

// SetSharedKey stores the key of a provider for which the configuration has none.
func (s *Service) SetSharedKey(ctx context.Context, by Caller, name, key string) error {
	if err := by.may(Administer); err != nil {
		return err
	}
	if problem := s.Inbox.Logins.SetShared(ctx, by.audited(), name, key); problem != "" {
		return refuse(Invalid, "%s", problem)
	}
	return nil
}

// Connect opens the form with which the caller makes a login of their own.
func (s *Service) Connect(ctx context.Context, by Caller, way login.Way) (chat.Response, error) {
	if err := by.may(Write); err != nil {
		return chat.Response{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, formFor)
	defer cancel()
	return s.Inbox.Logins.Begin(ctx, by.Person.ID.On(chat.Rooms), way)
}

// FinishConnecting takes that form.
func (s *Service) FinishConnecting(ctx context.Context, by Caller, ref string, values chat.Values) (chat.Response, error) {
	if err := by.may(Write); err != nil {
		return chat.Response{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, formFor)
	defer cancel()
	return s.Inbox.Logins.Fill(ctx, chat.Submission{By: by.Person.ID.On(chat.Rooms), Ref: ref, Values: values}), nil
}

// Disconnect erases one of the caller's logins.
func (s *Service) Disconnect(ctx context.Context, by Caller, name string) error {
	vendor, _ := s.Inbox.Logins.Named(name)
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := s.Inbox.Logins.Disconnect(ctx, tx, by.Person.ID.On(chat.Rooms), vendor)
		return err
	})
}

// Presence is an agent's connection to another surface.
type Presence struct {
	On chat.Surface
	// Problem is empty while it listens.
	Problem string
	Since   time.Time
}

// Presences gives each agent's. Only an operator is told a problem's cause.
func (s *Service) Presences(ctx context.Context, by Caller) (map[chat.AgentID][]Presence, error) {
	rows, err := s.Store.ListHealth(ctx)
	all := map[chat.AgentID][]Presence{}
	for _, app := range s.Apps.Get().Sorted() {
		p := Presence{On: app.On, Problem: inbox.NotListening}
		if i := slices.IndexFunc(rows, func(h store.Health) bool { return h.App == app.ID }); i >= 0 && (rows[i].Problem == "" || by.may(Operate) == nil) {
			p.Problem, p.Since = rows[i].Problem, rows[i].ChangedAt.Time
		}
		if app.On != chat.Rooms {
			all[app.Agent] = append(all[app.Agent], p)
		}
	}
	return all, cmp.Or(by.may(Read), err)
}
