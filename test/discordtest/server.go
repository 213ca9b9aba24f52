package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	st "parley/test/surfacetest"
)

// Discord's permissions.
const (
	Administrator uint64 = 1 << 3
	ViewChannel   uint64 = 1 << 10
	SendMessages  uint64 = 1 << 11
	ReadHistory   uint64 = 1 << 16
	Connect       uint64 = 1 << 20
	ManageThreads uint64 = 1 << 34
	CreateThreads uint64 = 1 << 35
	SendInThreads uint64 = 1 << 38

	// invited is what the documented invitation gives the bot's role.
	invited uint64 = 309237763072
)

const bugTag = "1400000000000000040"

// Overwrite changes what a role or a person may do in a channel. @everyone has the server's id.
type Overwrite struct {
	ID    string `json:"id"`
	Allow uint64 `json:"allow,string"`
	Deny  uint64 `json:"deny,string"`
}

// Place is a channel or a thread.
type Place struct {
	ID         string          `json:"id"`
	Type       int             `json:"type"`
	Name       string          `json:"name,omitempty"`
	Guild      string          `json:"guild_id,omitempty"`
	Parent     string          `json:"parent_id,omitempty"`
	Owner      string          `json:"owner_id,omitempty"`
	Overwrites []Overwrite     `json:"permission_overwrites,omitzero"`
	Adult      bool            `json:"nsfw,omitempty"`
	Tags       json.RawMessage `json:"available_tags,omitempty"`
	Applied    []string        `json:"applied_tags,omitempty"`
	Last       string          `json:"last_message_id,omitempty"`
	// Invited are a private thread's members.
	Invited  []string `json:"-"`
	Archived bool     `json:"-"`
}

// Member is what the server knows of a person.
type Member struct {
	User    user     `json:"user"`
	Roles   []string `json:"roles"`
	Pending bool     `json:"pending"`
	// TimedOutUntil is a time in RFC 3339.
	TimedOutUntil string `json:"communication_disabled_until,omitempty"`
}

// server is the one server's channels and people.
type server struct {
	places  map[string]*Place
	members map[string]Member
	// staffMay is what the role Staff may do.
	staffMay uint64
}

func (d *Discord) serveServer() {
	d.members = map[string]Member{Self: {Roles: []string{Role}}}
	d.places = map[string]*Place{}
	d.AddChannel(Place{ID: Channel, Name: "general"})
	d.AddChannel(Place{ID: Voice, Type: 2, Name: "voice"})
	d.AddChannel(Place{ID: Forum, Type: 15, Name: "help", Tags: st.JSON(`[{"id":%s,"name":"bug"}]`, bugTag)})

	const guild = "/guilds/" + Guild
	d.handle("GET "+guild, func(st.Call) st.Answer { return st.OK(`{"owner_id":%s,"roles":%s}`, Owner, d.roles()) })
	d.handle("GET "+guild+"/roles", func(st.Call) st.Answer {
		if d.RolesDown.Swap(false) {
			return st.Fail(http.StatusBadGateway)
		}
		return st.OK("%s", d.roles())
	})
	d.handle("GET /guilds/{id}/channels", func(c st.Call) st.Answer {
		return found(c.PathValue("id") == Guild, "%s", d.list(func(p *Place) bool { return p.Parent == "" }))
	})
	d.handle("GET "+guild+"/threads/active", func(st.Call) st.Answer {
		return st.OK(`{"threads":%s}`, d.list(func(p *Place) bool { return p.Parent != "" && !p.Archived }))
	})
	d.handle("GET /channels/{in}/threads/archived/public", func(c st.Call) st.Answer {
		return st.OK(`{"threads":%s}`, d.list(func(p *Place) bool { return p.Parent == c.PathValue("in") && p.Archived }))
	})
	d.handle("GET "+guild+"/members/{id}", func(c st.Call) st.Answer {
		m := d.members[c.PathValue("id")]
		m.User = user(c.PathValue("id"))
		return found(m.User != Eve, "%s", m)
	})
	d.handle("GET /channels/{in}/thread-members/{id}", func(c st.Call) st.Answer {
		id := c.PathValue("id")
		return found(slices.Contains(d.place(c.PathValue("in")).Invited, id), `{"user_id":%s}`, id)
	})
	d.handle("GET /channels/{in}", func(c st.Call) st.Answer { return st.OK("%s", d.channel(c.PathValue("in"))) })
	d.handle("POST /users/@me/channels", func(c st.Call) st.Answer {
		return st.OK("%s", d.channel(DM(c.Get("recipient_id").Str)))
	})
}

func (d *Discord) roles() json.RawMessage {
	everyone := ViewChannel | ReadHistory | Connect
	if d.Closed.Load() {
		everyone = 0
	}
	const format = `[{"id":%s,"name":"echo","permissions":%s,"tags":{"bot_id":%s}},
		{"id":%s,"name":"@everyone","permissions":%s},{"id":%s,"name":"staff","permissions":%s}]`
	return st.JSON(format, Role, fmt.Sprint(invited), Self, Guild, fmt.Sprint(everyone), Staff, fmt.Sprint(d.staffMay))
}

// botLacks reports whether a channel, or a thread's channel, denies the bot's role a permission.
func (d *Discord) botLacks(in string, permission uint64) bool {
	channel := d.place(cmp.Or(d.place(in).Parent, in))
	return slices.ContainsFunc(channel.Overwrites, func(o Overwrite) bool {
		return o.ID == Role && o.Deny&permission != 0
	})
}

func (d *Discord) place(id string) *Place {
	if strings.HasPrefix(id, "94000") {
		return &Place{ID: id, Type: 1}
	}
	return d.places[id]
}

func (d *Discord) channel(id string) json.RawMessage {
	p := *d.place(id)
	p.Last = fmt.Sprint(d.lastID)
	return st.JSON("%s", p)
}

func (d *Discord) list(wanted func(*Place) bool) []json.RawMessage {
	all := []json.RawMessage{}
	for _, id := range slices.Sorted(maps.Keys(d.places)) {
		if p := d.places[id]; p.Guild == Guild && wanted(p) {
			all = append(all, d.channel(id))
		}
	}
	return all
}

func (d *Discord) openThread(thread *Place) {
	thread.Guild = Guild
	d.places[thread.ID] = thread
	d.dispatch("THREAD_CREATE", d.channel(thread.ID))
}

// AddChannel adds a channel or a thread, by default with a new id and in the one server. It returns the id.
func (d *Discord) AddChannel(p Place) string {
	d.Lock()
	defer d.Unlock()
	if p.ID == "" {
		p.ID = d.newID()
	}
	if p.Parent == "" {
		p.Overwrites = append([]Overwrite{}, p.Overwrites...)
	}
	p.Guild = cmp.Or(p.Guild, Guild)
	d.places[p.ID] = &p
	return p.ID
}

// Change changes a channel or a thread. The bot is not told, as when it misses an event.
func (d *Discord) Change(id string, change func(*Place)) { d.With(func() { change(d.places[id]) }) }

// Forbid takes permissions from the bot in a channel.
func (d *Discord) Forbid(channel string, permissions uint64) {
	d.Change(channel, func(p *Place) { p.Overwrites = append(p.Overwrites, Overwrite{ID: Role, Deny: permissions}) })
}

// SetMember replaces a person's roles and standing.
func (d *Discord) SetMember(id string, m Member) { d.With(func() { d.members[id] = m }) }

// SetStaff says what the role Staff may do throughout the server.
func (d *Discord) SetStaff(may uint64) { d.With(func() { d.staffMay = may }) }

// DeleteThread has a moderator delete a thread. Discord sends nothing about its messages.
func (d *Discord) DeleteThread(id string) {
	d.Lock()
	defer d.Unlock()
	p := d.places[id]
	delete(d.places, id)
	d.messages = slices.DeleteFunc(d.messages, func(m *Message) bool { return m.Channel == id })
	d.dispatch("THREAD_DELETE", st.JSON(`{"id":%s,"guild_id":%s,"parent_id":%s,"type":%s}`, id, Guild, p.Parent, p.Type))
}
