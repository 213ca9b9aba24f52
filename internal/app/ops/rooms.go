package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"parley/internal/agent"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/pipeline/files"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/surface/room"
)

// Rooms holds the operations on Parley's own rooms and their posts.
type Rooms struct {
	Store    *store.Store
	Agents   *live.Value[agent.Set]
	Apps     *live.Value[surface.Apps]
	Accounts account.Registry
	Inbox    Inbox
	Files    *files.Manager
	Hub      *room.Hub
	Masker   *secret.Masker
}

// Room is a room as one person has it.
type Room struct {
	store.Room
	// Readers is empty unless the room is private.
	Readers []string
	// Direct is set for a DM, and for its forks and huddles.
	Direct bool
	// Closed says why that person cannot post there, if they cannot.
	Closed string
	// Acts is set if that person can stop an answer there or press its buttons, which they can after it is archived too.
	Acts bool
	// Archives is set if that person can archive the room, and open it again.
	Archives bool
}

// Listed is a line in someone's list of rooms.
type Listed = store.ReadableRoomsRow

var errNoRoom = refuse(NotFound, "there is no such room, or it is private")

// List lists the rooms that the caller can read.
func (s *Rooms) List(ctx context.Context, by Caller) ([]Listed, error) {
	if err := by.mayUseRooms(); err != nil {
		return nil, err
	}
	return s.Store.ReadableRooms(ctx, by.Account())
}

// Get finds a room that the caller can read.
func (s *Rooms) Get(ctx context.Context, by Caller, id string) (Room, error) {
	if err := by.mayUseRooms(); err != nil {
		return Room{}, err
	}
	stored, err := s.Store.GetRoom(ctx, store.Text(id))
	if err != nil && !store.NotFound(err) {
		return Room{}, err
	}
	if store.NotFound(err) || stored.Surface != chat.Rooms {
		return Room{}, errNoRoom
	}
	r := Room{Room: stored}
	if r.Private {
		r.Readers, err = s.Store.ListReaders(ctx, r.Root)
		if err != nil {
			return Room{}, err
		}
		if !slices.Contains(r.Readers, by.Account()) {
			return Room{}, errNoRoom
		}
	}
	root, err := s.Store.GetRoom(ctx, r.Root)
	if err != nil {
		return Room{}, err
	}
	r.Direct = root.Kind == store.DM
	r.Closed = whyClosed(by, stored, root)
	r.Acts = whyClosed(by, store.Room{}, root) == ""
	r.Archives = r.Acts && (r.Direct || r.Kind == store.Huddle || r.Creator == by.Account() || by.Can(resource.Operate))
	return r, nil
}

// whyClosed says why the caller cannot post in a room, or is "". root is the room itself, or the one that it came from.
func whyClosed(by Caller, r, root store.Room) string {
	switch {
	case !by.Can(resource.Write):
		return "A viewer can read, and not post."
	case root.Kind == store.DM && root.Creator != by.Account():
		return "This is another person's DM. You can read it by a grant, which is in the audit log."
	case r.Archived && r.Kind == store.Huddle:
		return "This huddle has ended. This is its transcript."
	case r.Archived:
		return "This room is archived."
	}
	return ""
}

// open finds a room in which the caller can act.
func (s *Rooms) open(ctx context.Context, by Caller, id string) (Room, error) {
	r, err := s.Get(ctx, by, id)
	if err != nil {
		return Room{}, err
	}
	if r.Closed != "" {
		return r, refuse(Forbidden, "%s", r.Closed)
	}
	return r, nil
}

// RoomSettings is what people choose for a channel.
type RoomSettings struct {
	Name, Icon, Description, Project, Intent string
	Roster                                   []chat.AgentID
	ReplyMode                                route.ReplyMode
	// Was, if set, is the SettingsVersion of the room that the form showed.
	Was string
}

// The limits of a room's settings, in characters.
const (
	MaxName        = 60
	MaxDescription = 500
	MaxIntent      = 2000
)

// apply checks the settings and puts them in r.
func (s *Rooms) apply(set RoomSettings, r *store.Room) error {
	var roster []chat.AgentID
	for _, id := range set.Roster {
		if s.Agents.Get()[id].ID == "" {
			return refuse(Invalid, "no agent is named %q", id)
		}
		if !slices.Contains(roster, id) {
			roster = append(roster, id)
		}
	}
	intent := strings.TrimSpace(strings.ReplaceAll(store.Text(set.Intent), "\r\n", "\n"))
	r.Name = tidyName(set.Name)
	r.Description = singleLine(set.Description)
	r.Project = singleLine(set.Project)
	r.Intent = s.Masker.MaskInput(intent)
	r.Icon = cmp.Or(set.Icon, room.Icons[0])
	r.ReplyMode = cmp.Or(set.ReplyMode, route.Auto)
	r.Roster.V, r.Roster.Valid = roster, true
	return checkSettings(*r)
}

func tidyName(name string) string { return strings.TrimSpace(strings.TrimLeft(singleLine(name), "#")) }

func singleLine(text string) string { return strings.Join(strings.Fields(store.Text(text)), " ") }

func checkSettings(r store.Room) error {
	length := utf8.RuneCountInString
	switch {
	case r.Name == "" || length(r.Name) > MaxName || length(r.Project) > MaxName:
		return refuse(Invalid, "a name has 1 to %d characters, and so has a project", MaxName)
	case length(r.Description) > MaxDescription:
		return refuse(Invalid, "the description has %d characters, and the limit is %d",
			length(r.Description), MaxDescription)
	case length(r.Intent) > MaxIntent:
		return refuse(Invalid, "the Intent has %d characters, and the limit is %d", length(r.Intent), MaxIntent)
	case !slices.Contains(room.Icons, r.Icon) || !slices.Contains(route.ReplyModes, r.ReplyMode):
		return refuse(Invalid, "choose an icon from %v and a reply mode from %v", room.Icons, route.ReplyModes)
	}
	return nil
}

// nameFree looks only among public channels, so that a refusal tells nothing of a private one.
func nameFree(ctx context.Context, q *store.Queries, r store.Room) error {
	if r.Private || r.Kind != store.Channel {
		return nil
	}
	all, err := q.ListRooms(ctx)
	if err != nil {
		return err
	}
	for _, other := range all {
		if other.ID != r.ID && other.Kind == store.Channel && !other.Private && strings.EqualFold(other.Name, r.Name) {
			return refuse(Conflict, "there is a channel named #%s already", r.Name)
		}
	}
	return nil
}

// Create makes a channel. readers are for a private one, which the caller can read too.
func (s *Rooms) Create(
	ctx context.Context, by Caller, set RoomSettings, private bool, readers []string,
) (store.Room, error) {
	if err := by.may(resource.Write); err != nil {
		return store.Room{}, err
	}
	r := store.Room{Kind: store.Channel, Private: private, Creator: by.Account()}
	if err := s.apply(set, &r); err != nil {
		return store.Room{}, err
	}
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if err := nameFree(ctx, tx.Queries, r); err != nil {
			return err
		}
		r, err = s.Hub.Make(ctx, tx, r)
		if err != nil || !private {
			return err
		}
		for _, name := range readers {
			if err := s.addReader(ctx, tx, by, r.ID, name); err != nil {
				return err
			}
		}
		return nil
	})
	return r, err
}

// Set changes a channel's settings.
func (s *Rooms) Set(ctx context.Context, by Caller, id string, set RoomSettings) error {
	r, err := s.open(ctx, by, id)
	if err != nil {
		return err
	}
	if r.Direct {
		set.Roster = r.Roster.V
	}
	if r.Kind == store.Huddle {
		set.ReplyMode = route.Auto
	}
	if err := s.apply(set, &r.Room); err != nil {
		return err
	}
	return s.changeRoom(ctx, r.Room, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.LockRoom(ctx, r.ID); err != nil {
			return err
		}
		stored, err := tx.GetRoom(ctx, r.ID)
		if err != nil {
			return err
		}
		if err := set.checkFresh(stored); err != nil {
			return err
		}
		if err := nameFree(ctx, tx.Queries, r.Room); err != nil {
			return err
		}
		return saveRoom(ctx, tx, r.Room)
	})
}

func saveRoom(ctx context.Context, tx *store.Tx, r store.Room) error {
	return tx.SetRoom(ctx, store.SetRoomParams{
		ID:          r.ID,
		Name:        r.Name,
		Icon:        r.Icon,
		Description: r.Description,
		Project:     r.Project,
		Roster:      r.Roster,
		ReplyMode:   r.ReplyMode,
		Intent:      r.Intent,
	})
}

func (s *Rooms) changeRoom(ctx context.Context, r store.Room, change func(context.Context, *store.Tx) error) error {
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		s.Store.NotifyWatchers(tx, room.Listing)
		s.Store.NotifyWatchers(tx, room.Topic(r.ID))
		return change(ctx, tx)
	})
}

// Archive closes a room to posts, or opens it again. For a huddle it is the end.
func (s *Rooms) Archive(ctx context.Context, by Caller, id string, archived bool) error {
	r, err := s.Get(ctx, by, id)
	if err != nil {
		return err
	}
	if !r.Acts {
		return refuse(Forbidden, "%s", r.Closed)
	}
	if !r.Archives {
		return refuse(Forbidden, "only a channel's creator or an operator archives it, or opens it again")
	}
	return s.changeRoom(ctx, r.Room, func(ctx context.Context, tx *store.Tx) error {
		changed, err := tx.SetArchived(ctx, r.ID, archived, store.Now())
		if err != nil || changed == 0 || r.Kind != store.Huddle || !archived {
			return err
		}
		return s.announce(ctx, tx, by, r.Room, "ended a huddle, which left a transcript")
	})
}

// Favourite keeps a room at the top of the caller's list, or not.
func (s *Rooms) Favourite(ctx context.Context, by Caller, id string, favourite bool) error {
	r, err := s.Get(ctx, by, id)
	if err != nil {
		return err
	}
	return s.changeRoom(ctx, r.Room, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetFavourite(ctx, r.ID, by.Account(), favourite)
	})
}

// DM returns the caller's DM with an agent.
func (s *Rooms) DM(ctx context.Context, by Caller, name string) (store.Room, error) {
	if err := by.may(resource.Write); err != nil {
		return store.Room{}, err
	}
	a, err := agentNamed(s.Agents.Get(), by, name)
	if err != nil {
		return store.Room{}, err
	}
	var r store.Room
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		r, err = s.Hub.DM(ctx, tx, by.Account(), a.ID)
		return err
	})
	return r, err
}
