package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

// Channel is a channel on another surface, with its settings if it has any.
type Channel struct {
	store.Room
	// Agents are the agents on that surface.
	Agents []chat.AgentID
}

// Channels lists the channels on other surfaces that have settings, or in which an agent has answered.
func (s *Service) Channels(ctx context.Context, by Caller) ([]Channel, error) {
	if err := by.may(resource.Operate); err != nil {
		return nil, err
	}
	rooms, err := s.Store.ListRooms(ctx)
	if err != nil {
		return nil, err
	}
	rooms = slices.DeleteFunc(rooms, func(r store.Room) bool { return r.Kind != store.Elsewhere })
	present := s.ChannelSurfaces()
	for _, app := range s.Apps.Get() {
		if present[app.On] == nil {
			continue
		}
		known, err := s.Store.KnownChannels(ctx, app.ID)
		if err != nil {
			return nil, err
		}
		for _, k := range known {
			same := func(r store.Room) bool { return r.Surface == app.On && r.Channel == k.Channel }
			if !slices.ContainsFunc(rooms, same) {
				name := strings.TrimPrefix(k.Place, "#")
				rooms = append(rooms, store.Room{Surface: app.On, Channel: k.Channel, Name: name})
			}
		}
	}
	var all []Channel
	for _, r := range rooms {
		all = append(all, Channel{Room: r, Agents: present[r.Surface]})
	}
	slices.SortFunc(all, func(a, b Channel) int {
		return cmp.Or(cmp.Compare(a.Surface, b.Surface), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

// ChannelSurfaces gives the agents on each other surface that has channels.
func (s *Service) ChannelSurfaces() map[chat.Surface][]chat.AgentID {
	present := map[chat.Surface][]chat.AgentID{}
	for _, app := range s.Apps.Get().Sorted() {
		if app.On != chat.Rooms && !app.Surface.Limits().NeedsMention {
			present[app.On] = append(present[app.On], app.Agent)
		}
	}
	return present
}

// SetChannel gives a channel on another surface a roster, a reply mode and an Intent. Nil takes them away.
func (s *Service) SetChannel(ctx context.Context, by Caller, on chat.Surface, channel string, set *RoomSettings) error {
	if err := by.may(resource.Operate); err != nil {
		return err
	}
	channel = strings.TrimSpace(store.Text(channel))
	isID := channel != "" && len(channel) <= 200 && channel[0] != '#'
	configurable := isID && s.ChannelSurfaces()[on] != nil
	if on == chat.Rooms || set != nil && !configurable {
		return refuse(Invalid, "give a surface that an agent is on, and the channel's id there, not its name")
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.LockRoomAt(ctx, on, channel); err != nil {
			return err
		}
		r, err := tx.RoomAt(ctx, on, channel)
		if err != nil && !store.NotFound(err) {
			return err
		}
		if set == nil {
			return tx.DeleteRoom(ctx, r.ID)
		}
		if err := set.checkFresh(r); err != nil {
			return err
		}
		set.Name = cmp.Or(set.Name, r.Name, chat.Clip(channel, MaxName))
		set.ReplyMode = cmp.Or(set.ReplyMode, route.Mention)
		if err := s.Rooms.apply(*set, &r); err != nil {
			return err
		}
		if r.ID != "" {
			return saveRoom(ctx, tx, r)
		}
		r.Kind = store.Elsewhere
		r.Surface, r.Channel = on, channel
		_, err = s.Hub.Make(ctx, tx, r)
		return err
	})
}
