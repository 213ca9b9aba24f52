package ops

import (
	"context"

	"parley/internal/app/resource"
	"parley/internal/people/account"
	"parley/internal/store"
)

// SetPrivate closes a channel to all but those who have posted there, or opens it to everyone.
func (s *Rooms) SetPrivate(ctx context.Context, by Caller, id string, private bool) error {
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
		return by.may(resource.Administer)
	case r.Creator != by.Account():
		return by.may(resource.Operate)
	}
	return nil
}

// keepPosters makes readers of the caller and of everyone who has posted in a room.
func (s *Rooms) keepPosters(ctx context.Context, tx *store.Tx, by Caller, roomID string) error {
	posters, err := tx.Posters(ctx, roomID)
	if err != nil {
		return err
	}
	for _, p := range append(posters, by.Person.ID) {
		a, err := s.Accounts.Named(ctx, tx.Queries, account.NameOf(p))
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

func (s *Rooms) addReader(ctx context.Context, tx *store.Tx, by Caller, place, name string) error {
	a, err := s.Accounts.Named(ctx, tx.Queries, name)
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
