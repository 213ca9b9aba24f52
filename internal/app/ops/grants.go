package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Private is a place that only its readers can read. It has nothing of what is there, and only a source of runs
// has its name in its id.
type Private struct {
	ID string
	// Sort is a room's kind, "conversation", or "runs" for the source of triggers' runs.
	Sort    string
	Readers []string
}

// PrivatePlaces lists the private rooms, the sources of private runs, and the conversations elsewhere to which access
// has been granted.
func (s *Service) PrivatePlaces(ctx context.Context, by Caller) ([]Private, error) {
	if err := by.may(resource.Administer); err != nil {
		return nil, err
	}
	sources, err := s.Store.RunSources(ctx)
	if err != nil {
		return nil, err
	}
	rooms, err := s.Store.ListRooms(ctx)
	if err != nil {
		return nil, err
	}
	readers, err := s.Store.AllReaders(ctx)
	if err != nil {
		return nil, err
	}
	places := map[string]Private{}
	for _, source := range sources {
		places[source] = Private{ID: source, Sort: "runs"}
	}
	for _, r := range rooms {
		if r.Private && r.Root == r.ID {
			places[r.ID] = Private{ID: r.ID, Sort: string(r.Kind)}
		}
	}
	for _, r := range readers {
		p, known := places[r.Place]
		if !known {
			p = Private{ID: r.Place, Sort: "conversation"}
		}
		p.Readers = append(p.Readers, r.Account)
		places[r.Place] = p
	}
	byReaders := func(a, b Private) int {
		return cmp.Or(slices.Compare(a.Readers, b.Readers), cmp.Compare(a.ID, b.ID))
	}
	return slices.SortedFunc(maps.Values(places), byReaders), nil
}

// place gives what a room's or a conversation's readers are kept under, if it is private.
func (s *Service) place(ctx context.Context, id string) (string, error) {
	if strings.HasPrefix(id, runsPrefix) {
		return s.runSource(ctx, store.Text(id))
	}
	c, err := s.Store.GetConversation(ctx, chat.ConversationID(store.Text(id)))
	if err != nil && !store.NotFound(err) {
		return "", err
	}
	if c.Surface == chat.Rooms {
		id = c.Channel
	} else if c.Private {
		return string(c.Root()), nil
	}
	r, err := s.Store.GetRoom(ctx, store.Text(id))
	if err != nil && !store.NotFound(err) {
		return "", err
	}
	if r.Private {
		return r.Root, nil
	}
	return "", noPlace(id)
}

// runSource accepts a source that has private runs, or that still has readers after its runs were erased.
func (s *Service) runSource(ctx context.Context, id string) (string, error) {
	sources, err := s.Store.RunSources(ctx)
	if err != nil {
		return "", err
	}
	readers, err := s.Store.ListReaders(ctx, id)
	if err != nil {
		return "", err
	}
	if !slices.Contains(sources, id) && len(readers) == 0 {
		return "", noPlace(id)
	}
	return id, nil
}

func noPlace(id string) error {
	return refuse(NotFound, "no private room or conversation has the id %q", id)
}

// GrantAccess lets an account read a private room, or a private conversation on another surface.
func (s *Service) GrantAccess(ctx context.Context, by Caller, id, name string) error {
	if err := by.may(resource.Administer); err != nil {
		return err
	}
	place, err := s.place(ctx, strings.TrimSpace(id))
	if err != nil {
		return err
	}
	return s.Rooms.changeRoom(ctx, store.Room{ID: place}, func(ctx context.Context, tx *store.Tx) error {
		return s.Rooms.addReader(ctx, tx, by, place, name)
	})
}

// ErrLastReader refuses to leave a private room with no reader, until that is confirmed.
var ErrLastReader = refuse(Conflict, "nobody else can read this private room, so it would be gone from everyone's "+
	"list until an admin grants access again, under People → Private places")

// RevokeAccess is for an admin, or for someone who leaves. Nobody is taken out of their own DM, and a room's last
// reader only if evenLast is set.
func (s *Service) RevokeAccess(ctx context.Context, by Caller, id, name string, evenLast bool) error {
	if err := by.may(resource.Administer); err != nil && name != by.Account() {
		return err
	}
	place, err := s.place(ctx, id)
	if err != nil {
		return err
	}
	// Other places have no room.
	r, err := s.Store.GetRoom(ctx, place)
	if err != nil && !store.NotFound(err) {
		return err
	}
	if r.Kind == store.DM && r.Creator == name {
		return refuse(Conflict, "that is %s's own DM", name)
	}
	return s.Rooms.changeRoom(ctx, store.Room{ID: place}, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.LockRoom(ctx, place); err != nil {
			return err
		}
		readers, err := tx.ListReaders(ctx, place)
		if err != nil {
			return err
		}
		if r.Kind == store.Channel && slices.Equal(readers, []string{name}) && !evenLast {
			return ErrLastReader
		}
		removed, err := tx.DeleteReader(ctx, place, store.Text(name))
		if err != nil {
			return err
		}
		if removed == 0 {
			return noPlace(id)
		}
		return tx.Audit(ctx, by.audited(), store.Revoked, name, "can no longer read "+place)
	})
}
