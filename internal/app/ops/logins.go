package ops

import (
	"context"
	"slices"
	"time"

	"parley/internal/app/resource"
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
	// Others holds everyone's own logins, by their holder. Only an admin gets them.
	Others map[chat.Identity][]login.Connection
}

// ListLogins lists the logins with their health.
func (s *People) ListLogins(ctx context.Context, by Caller) (Logins, error) {
	if err := by.may(resource.Read); err != nil {
		return Logins{}, err
	}
	logins := s.Logins
	own, err := logins.Connections(ctx, s.Store.Queries, by.Person.ID.On(chat.Rooms))
	if err != nil {
		return Logins{}, err
	}
	shared, err := logins.SharedLogins(ctx, s.Store.Queries)
	if err != nil {
		return Logins{}, err
	}
	all := Logins{Own: own, Ways: logins.Ways(), Shared: shared}
	if by.Can(resource.Administer) {
		all.Others, err = logins.AllConnections(ctx, s.Store.Queries)
	}
	return all, err
}

// SetSharedKey stores the key of a provider for which the configuration has none.
func (s *People) SetSharedKey(ctx context.Context, by Caller, name, key string) error {
	if err := by.may(resource.Administer); err != nil {
		return err
	}
	if problem := s.Logins.SetShared(ctx, by.audited(), name, key); problem != "" {
		return refuse(Invalid, "%s", problem)
	}
	return nil
}

// Connect opens the form with which the caller makes a login of their own.
func (s *People) Connect(ctx context.Context, by Caller, way login.Way) (chat.Response, error) {
	if err := by.may(resource.Write); err != nil {
		return chat.Response{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, formFor)
	defer cancel()
	return s.Logins.Begin(ctx, by.Person.ID.On(chat.Rooms), way)
}

// FinishConnecting takes the form that Connect opened.
func (s *People) FinishConnecting(
	ctx context.Context, by Caller, ref string, values chat.Values,
) (chat.Response, error) {
	if err := by.may(resource.Write); err != nil {
		return chat.Response{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, formFor)
	defer cancel()
	return s.Logins.Fill(ctx, chat.Submission{By: by.Person.ID.On(chat.Rooms), Ref: ref, Values: values}), nil
}

// Disconnect erases one of the caller's logins.
func (s *People) Disconnect(ctx context.Context, by Caller, name string) error {
	vendor, _ := s.Logins.Named(name)
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := s.Logins.Disconnect(ctx, tx, by.Person.ID.On(chat.Rooms), vendor)
		return err
	})
}

// Presence is an agent's connection to another surface.
type Presence struct {
	On chat.Surface
	// Problem is empty while the agent listens there.
	Problem string
	Since   time.Time
}

// Presences gives each agent's connections. Only an operator is told a problem's cause.
func (s *People) Presences(ctx context.Context, by Caller) (map[chat.AgentID][]Presence, error) {
	if err := by.may(resource.Read); err != nil {
		return nil, err
	}
	// A probe or a scrape must not hang with the database.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	rows, err := s.Store.ListHealth(ctx)
	if err != nil {
		return nil, err
	}
	all := map[chat.AgentID][]Presence{}
	for _, app := range s.Apps.Get().Sorted() {
		if app.On == chat.Rooms {
			continue
		}
		p := Presence{On: app.On, Problem: inbox.NotListening}
		i := slices.IndexFunc(rows, func(h store.Health) bool { return h.App == app.ID })
		if i >= 0 && (rows[i].Problem == "" || by.Can(resource.Operate)) {
			p.Problem = rows[i].Problem
			p.Since = rows[i].ChangedAt.Time
		}
		all[app.Agent] = append(all[app.Agent], p)
	}
	return all, nil
}
