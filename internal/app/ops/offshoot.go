package ops

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
	"parley/internal/surface/room"
)

// offshoot is a room that begins with another room's settings, and shares its readers. It has no name yet.
func offshoot(by Caller, from Room, kind store.RoomKind) store.Room {
	r := from.Room
	r.ID = room.NewID()
	r.Channel = r.ID
	r.Kind = kind
	r.Parent = from.ID
	r.Creator = by.Account()
	r.Name = ""
	return r
}

// offshootEnding matches what has been added to the names of forks and huddles.
var offshootEnding = regexp.MustCompile(`( (fork|huddle) \w{1,4})+$`)

// offshootName numbers the forks, or the huddles, of one room and of its forks: "plans fork 2".
func offshootName(ctx context.Context, q *store.Queries, from store.Room, what string) (string, error) {
	family, err := q.Family(ctx, from.Root)
	if err != nil {
		return "", err
	}
	stem := from.Name
	if from.Parent != "" {
		stem = offshootEnding.ReplaceAllString(stem, "")
	}
	others, err := q.ListRooms(ctx)
	if err != nil {
		return "", err
	}
	// The number tells nothing of other people's private rooms.
	taken := slices.Concat(family, slices.DeleteFunc(others, func(r store.Room) bool { return r.Private }))
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s %s %d", chat.Clip(stem, 40), what, n)
		if !slices.ContainsFunc(taken, func(r store.Room) bool { return strings.EqualFold(r.Name, name) }) {
			return name, nil
		}
	}
}

// makeOffshoot stores an offshoot, with its parent's default repositories. Without a name it gets the next number.
func (s *Rooms) makeOffshoot(
	ctx context.Context, tx *store.Tx, from Room, r store.Room, what string,
) (_ store.Room, err error) {
	// The lock also keeps a post from being deleted while a fork copies it.
	if err := tx.LockRoom(ctx, from.ID); err != nil {
		return r, err
	}
	if r.Name == "" {
		if r.Name, err = offshootName(ctx, tx.Queries, from.Room, what); err != nil {
			return r, err
		}
	}
	if err := nameFree(ctx, tx.Queries, r); err != nil {
		return r, err
	}
	made, err := s.Hub.Make(ctx, tx, r)
	if err != nil {
		return made, err
	}
	return made, tx.CopyChannelRepos(ctx, made.ID, chat.Rooms, made.Parent)
}

// announce posts in the parent of a fork or a huddle that the new room has been made.
func (s *Rooms) announce(ctx context.Context, tx *store.Tx, by Caller, r store.Room, what string) error {
	said := store.Said{Opens: r.ID, View: chat.View{Remark: what}}
	_, _, err := s.Hub.Add(ctx, tx, store.RoomPost{RoomID: r.Parent, Person: by.Person.ID, Content: store.AsJSON(said)})
	return err
}

// Huddle begins a live side conversation with a room's agents. If the caller has begun one there that is still empty,
// as by a double click, it gives that one.
func (s *Rooms) Huddle(ctx context.Context, by Caller, id string) (huddle store.Room, _ error) {
	from, err := s.open(ctx, by, id)
	if err != nil {
		return store.Room{}, err
	}
	fresh := offshoot(by, from, store.Huddle)
	fresh.ReplyMode = route.Auto
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.LockRoom(ctx, from.ID); err != nil {
			return err
		}
		open, err := tx.HuddlesSince(ctx, from.Root, from.ID, store.Now())
		if err != nil {
			return err
		}
		isUnused := func(h store.Room) bool { return !h.Archived && h.Creator == by.Account() && h.Posted == 0 }
		if i := slices.IndexFunc(open, isUnused); i >= 0 {
			huddle = open[i]
			return nil
		}
		huddle, err = s.makeOffshoot(ctx, tx, from, fresh, "huddle")
		if err != nil {
			return err
		}
		return s.announce(ctx, tx, by, huddle, "began a huddle")
	})
	return huddle, err
}
