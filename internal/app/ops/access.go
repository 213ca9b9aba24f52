package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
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
	if err := by.may(Administer); err != nil {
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

func (s *Service) addReader(ctx context.Context, tx *store.Tx, by Caller, place, name string) error {
	a, err := s.Inbox.Accounts.Named(ctx, tx.Queries, name)
	if err != nil {
		return err
	}
	if a.Name == "" {
		return refuse(NotFound, "no account is named %q", name)
	}
	if added, err := tx.AddReader(ctx, place, name); err != nil || added == 0 {
		return err
	}
	return tx.Audit(ctx, by.audited(), store.Granted, name, "can read "+place)
}

// GrantAccess lets an account read a private room, or a private conversation on another surface.
func (s *Service) GrantAccess(ctx context.Context, by Caller, id, name string) error {
	if err := by.may(Administer); err != nil {
		return err
	}
	place, err := s.place(ctx, strings.TrimSpace(id))
	if err != nil {
		return err
	}
	return s.changeRoom(ctx, store.Room{ID: place}, func(ctx context.Context, tx *store.Tx) error {
		return s.addReader(ctx, tx, by, place, name)
	})
}

// ErrLastReader refuses to leave a private room with no reader, until that is confirmed.
var ErrLastReader = refuse(Conflict, "nobody else can read this private room, so it would be gone from everyone's "+
	"list until an admin grants access again, under People → Private places")

// RevokeAccess is for an admin, or for someone who leaves. Nobody is taken out of their own DM, and a room's last
// reader only if evenLast is set.
func (s *Service) RevokeAccess(ctx context.Context, by Caller, id, name string, evenLast bool) error {
	if err := by.may(Administer); err != nil && name != by.Account() {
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
	return s.changeRoom(ctx, store.Room{ID: place}, func(ctx context.Context, tx *store.Tx) error {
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

// SetPrivate closes a channel to all but those who have posted there, or opens it to everyone.
func (s *Service) SetPrivate(ctx context.Context, by Caller, id string, private bool) error {
	r, err := s.open(ctx, by, id)
	if err != nil || r.Private == private {
		return err
	}
	if err := maySetPrivate(by, r, private); err != nil {
		return err
	}
	r.Private = private
	return s.changeRoom(ctx, r.Room, func(ctx context.Context, tx *store.Tx) error {
		if err := nameFree(ctx, tx.Queries, r.Room); err != nil {
			return err
		}
		if err := tx.SetPrivate(ctx, r.ID, private); err != nil {
			return err
		}
		if private {
			if err := s.keepPosters(ctx, tx, by, r.ID); err != nil {
				return err
			}
			return tx.Audit(ctx, by.audited(), store.Revoked, "everyone", "can no longer read "+r.ID)
		}
		if err := tx.ClearReaders(ctx, r.ID); err != nil {
			return err
		}
		return tx.Audit(ctx, by.audited(), store.Granted, "everyone", "can read "+r.ID)
	})
}

func maySetPrivate(by Caller, r Room, private bool) error {
	switch {
	case r.Direct || r.Root != r.ID:
		return refuse(Conflict,
			"a DM is always private, and a fork or a huddle is as private as the room that it came from")
	case !private:
		return by.may(Administer)
	case r.Creator != by.Account():
		return by.may(Operate)
	}
	return nil
}

// keepPosters makes readers of the caller and of everyone who has posted in a room.
func (s *Service) keepPosters(ctx context.Context, tx *store.Tx, by Caller, roomID string) error {
	posters, err := tx.Posters(ctx, roomID)
	if err != nil {
		return err
	}
	for _, p := range append(posters, by.Person.ID) {
		a, err := s.Inbox.Accounts.Named(ctx, tx.Queries, account.NameOf(p))
		if err != nil {
			return err
		}
		if a.Name == "" {
			continue
		}
		if _, err := tx.AddReader(ctx, roomID, a.Name); err != nil {
			return err
		}
	}
	return nil
}

// checkReader refuses a caller who cannot read a conversation, and says who can.
func (s *Service) checkReader(ctx context.Context, by Caller, c store.Conversation) error {
	may, err := s.mayRead(ctx, by, c)
	switch {
	case err != nil || may:
		return err
	case c.Surface == chat.API:
		return refuse(Forbidden, "conversation %s is a run for a private source, so reading it takes a grant", c.ID)
	}
	return refuse(Forbidden, "conversation %s is in a DM or a private channel, so only its members can read it", c.ID)
}

// mayRead says whether the caller can read a conversation that it has found.
func (s *Service) mayRead(ctx context.Context, by Caller, c store.Conversation) (bool, error) {
	c, err := s.rootOf(ctx, c)
	switch {
	case err != nil:
		return false, ignoreErased(err)
	case c.Surface == chat.Rooms:
		return s.mayReadRoom(ctx, by, c.Channel)
	case !c.Private:
		return true, nil
	case c.Surface == chat.API:
		return s.mayReadRun(ctx, by, c.ID)
	default:
		return s.mayReadElsewhere(ctx, by, c)
	}
}

func (s *Service) mayReadRoom(ctx context.Context, by Caller, id string) (bool, error) {
	r, err := s.Store.GetRoom(ctx, id)
	if err != nil {
		return false, err
	}
	if !r.Private {
		return true, nil
	}
	readers, err := s.Store.ListReaders(ctx, r.Root)
	if err != nil {
		return false, err
	}
	a, err := s.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	return slices.Contains(readers, a.Name), nil
}

// mayReadElsewhere says whether the caller can read a private conversation on a surface such as Slack.
func (s *Service) mayReadElsewhere(ctx context.Context, by Caller, c store.Conversation) (bool, error) {
	readers, err := s.Store.ListReaders(ctx, string(c.ID))
	if err != nil {
		return false, err
	}
	a, err := s.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	if slices.Contains(readers, a.Name) {
		return true, nil
	}
	return s.hasSpoken(ctx, by, c)
}

// hasSpoken stands in for a list of another surface's members, which Parley cannot get.
func (s *Service) hasSpoken(ctx context.Context, by Caller, c store.Conversation) (bool, error) {
	a, err := s.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	speakers, err := s.Store.Speakers(ctx, c.Root())
	if err != nil {
		return false, err
	}
	isCaller := func(p store.Person) bool { return slices.Contains(a.Identities, p.V.ID.On(c.Surface)) }
	return slices.ContainsFunc(speakers, isCaller), nil
}

func (s *Service) accountOf(ctx context.Context, by Caller) (account.Account, error) {
	return s.Inbox.Accounts.Of(ctx, s.Store.Queries, by.Person.ID.On(chat.API))
}

// mayReadRun says whether the caller can read a trigger's private run.
func (s *Service) mayReadRun(ctx context.Context, by Caller, id chat.ConversationID) (bool, error) {
	run, err := s.Store.GetPrivateRun(ctx, id)
	if store.NotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	a, err := s.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	return s.Store.ReadsRun(ctx, run, a.Name, a.Identities)
}
