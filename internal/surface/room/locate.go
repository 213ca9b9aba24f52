package room

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
)

// Locate implements surface.Locator. It finds a private room only for an agent on its roster.
func (a App) Locate(ctx context.Context, t surface.Target) (to chat.Address, direct bool, err error) {
	to.Thread.Surface = chat.Rooms
	if t.Person != "" {
		to.Thread.Channel, err = a.locateDM(ctx, cmp.Or(account.NameOf(chat.PersonID(t.Person)), t.Person))
		return to, true, err
	}
	name := strings.TrimPrefix(t.Channel, "#")
	if t.Thread != "" {
		name, to.Thread.ID, err = a.locateThread(ctx, t.Thread)
		if err != nil {
			return to, false, err
		}
	}
	r, err := a.locateRoom(ctx, name)
	if err != nil {
		return to, false, err
	}
	to.Thread.Channel = r.ID
	return to, r.Kind == store.DM, nil
}

// locateThread takes a post's link, or "ROOM/POST".
func (a App) locateThread(ctx context.Context, target string) (room, thread string, err error) {
	room, post, _ := strings.Cut(target, "/")
	if linkedRoom, id, ok := a.ParseLink(target); ok {
		room, post = linkedRoom, string(id)
	}
	p, err := a.Store.GetRoomPost(ctx, store.Text(room), chat.MessageID(store.Text(post)))
	if err != nil || p.Audience != "" {
		return "", "", surface.Refusal("no post in a room has that link")
	}
	if p.Thread == MainLine {
		return room, string(p.ID), nil
	}
	return room, p.Thread, nil
}

// locateRoom takes a room's id, or a channel's name.
func (a App) locateRoom(ctx context.Context, name string) (store.Room, error) {
	rooms, err := a.Store.ListRooms(ctx)
	if err != nil {
		return store.Room{}, err
	}
	var named []store.Room
	for _, r := range rooms {
		open := r.Surface == chat.Rooms && !r.Archived && (!r.Private || slices.Contains(r.Roster.V, a.agent))
		if !open {
			continue
		}
		if r.ID == name {
			return r, nil
		}
		if r.Kind == store.Channel && strings.EqualFold(r.Name, name) {
			named = append(named, r)
		}
	}
	shown := "#" + chat.Clip(name, 80)
	switch len(named) {
	case 0:
		return store.Room{}, surface.Refusal("no room is named " + shown)
	case 1:
		return named[0], nil
	}
	// A private channel may share its name with any other.
	return store.Room{}, surface.Refusal("several rooms are named " + shown + "; give the id from the room's address")
}

func (a App) locateDM(ctx context.Context, name string) (string, error) {
	var dm store.Room
	err := a.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		known, err := a.Accounts.Named(ctx, tx.Queries, name)
		if err != nil {
			return err
		}
		if known.Name == "" {
			return surface.Refusal("no account is named " + chat.Clip(name, 80))
		}
		dm, err = a.DM(ctx, tx, name, a.agent)
		return err
	})
	return dm.ID, err
}
