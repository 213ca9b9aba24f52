package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
	"parley/internal/surface/room"
)

// choices are what a room's form offers.
type choices struct {
	// Agents has the roster first, in its order.
	Agents   []resource.Agent
	Projects []string
	People   []string
}

func (v *visit) choices(roster []chat.AgentID) (choices, error) {
	people, err := v.Ops.People.Names(v.ctx, v.by)
	if err != nil {
		return choices{}, err
	}
	side, err := v.sidebar("")
	if err != nil {
		return choices{}, err
	}
	place := func(a resource.Agent) int {
		if i := slices.Index(roster, a.ID); i >= 0 {
			return i
		}
		return len(roster)
	}
	all := v.Ops.ListAgents(v.by).Agents
	slices.SortStableFunc(all, func(a, b resource.Agent) int { return cmp.Compare(place(a), place(b)) })
	return choices{Agents: all, Projects: side.Projects, People: people}, nil
}

func (v *visit) settings() ops.RoomSettings {
	s := ops.RoomSettings{
		Name: v.value("name"), Icon: v.value("icon"), Description: v.value("description"), Project: v.value("project"),
		Intent: v.value("intent"), ReplyMode: route.ReplyMode(v.value("mode")), Was: v.value("was"),
	}
	for _, id := range v.r.Form["roster"] {
		s.Roster = append(s.Roster, chat.AgentID(id))
	}
	return s
}

func newRoom(v *visit) error {
	c, err := v.choices(nil)
	c.People = slices.DeleteFunc(c.People, func(name string) bool { return name == v.who.Name })
	blank := store.Room{Icon: room.Icons[0], ReplyMode: route.Auto, Project: v.plainCookie(projectCookie)}
	return v.show(frame{Title: "New channel"}, newRoomPage(blank, c), err)
}

func createRoom(v *visit) error {
	r, err := v.Ops.Rooms.Create(v.ctx, v.by, v.settings(), v.value("private") == "true", v.r.Form["reader"])
	return v.then(room.Path(r.ID, ""), err)
}

func roomSettings(v *visit) error {
	r, err := v.room()
	if err != nil {
		return err
	}
	c, err := v.choices(r.Roster.V)
	return v.show(frame{Title: r.Title + " settings"}, settingsPage(v.by, r, c), err)
}

func saveRoom(v *visit) error {
	return v.then(room.Path(v.path("room"), ""), v.Ops.Rooms.Set(v.ctx, v.by, v.path("room"), v.settings()))
}

func setPrivacy(v *visit) error {
	return v.then(room.Path(v.path("room"), "")+"/settings", v.Ops.Rooms.SetPrivate(v.ctx, v.by, v.path("room"), v.on()))
}

// revoke takes a reader out of a private place, and asks first if that is a room's last.
func revoke(v *visit) error {
	place, name := v.value("place"), v.value("name")
	err := v.Ops.RevokeAccess(v.ctx, v.by, place, name, v.value("last") == "true")
	if errors.Is(err, ops.ErrLastReader) {
		return v.tell(http.StatusOK, outcome{Dialog: v.html(lastReaderDialog(place, name, v.back(), sentence(err.Error())))})
	}
	return v.then(v.back(), err)
}

func channels(v *visit) error {
	all, err := v.Ops.Channels(v.ctx, v.by)
	page := channelsPage(all, v.Ops.ChannelSurfaces(), v.Ops.ListAgents(v.by).Agents)
	return v.show(frame{Title: "Channels elsewhere"}, page, err)
}

func saveChannel(v *visit) error {
	set := new(v.settings())
	if v.value("remove") != "" {
		set = nil
	}
	return v.then("/channels", v.Ops.SetChannel(v.ctx, v.by, chat.Surface(v.value("surface")), v.value("channel"), set))
}

func among(all []resource.Agent, ids []chat.AgentID) []resource.Agent {
	return slices.DeleteFunc(slices.Clone(all), func(a resource.Agent) bool { return !slices.Contains(ids, a.ID) })
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
