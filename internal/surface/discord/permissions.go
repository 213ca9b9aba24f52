package discord

import (
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// permissions is a set of Discord's permissions.
type permissions uint64

const (
	administrator permissions = 1 << 3
	viewChannel   permissions = 1 << 10
	sendMessages  permissions = 1 << 11
	embedLinks    permissions = 1 << 14
	attachFiles   permissions = 1 << 15
	readHistory   permissions = 1 << 16
	connect       permissions = 1 << 20
	manageThreads permissions = 1 << 34
	createThreads permissions = 1 << 35
	sendInThreads permissions = 1 << 38

	allPermissions = ^permissions(0)
)

func (p permissions) has(wanted permissions) bool { return p&wanted == wanted }

// permissionsIn reads a set, which Discord writes as a string of digits.
func permissionsIn(object gjson.Result, field string) permissions {
	return permissions(object.Get(field).Uint())
}

// member is someone in a server. The zero value has only what @everyone has.
type member struct {
	id       string
	roles    []string
	timedOut bool
}

func memberOf(d gjson.Result) member {
	m := member{id: d.Get("user.id").Str, timedOut: d.Get("communication_disabled_until").Time().After(time.Now())}
	for _, role := range d.Get("roles").Array() {
		m.roles = append(m.roles, role.Str)
	}
	return m
}

// rules are what decides who may do what in a channel, and in its threads.
type rules struct {
	// guild is also the id of the role @everyone. owner is empty where it has not been looked up.
	guild, owner   string
	roles, channel gjson.Result
}

// permissionsOf follows "Permission Overwrites" in Discord's documentation.
func (r rules) permissionsOf(m member) permissions {
	var may permissions
	for _, role := range r.roles.Array() {
		if id := role.Get("id").Str; id == r.guild || slices.Contains(m.roles, id) {
			may |= permissionsIn(role, "permissions")
		}
	}
	if may.has(administrator) || m.id != "" && m.id == r.owner {
		return allPermissions
	}
	may = r.overwritten(may, r.guild)
	may = r.overwritten(may, m.roles...)
	may = r.overwritten(may, m.id)
	if m.timedOut {
		may &= viewChannel | readHistory
	}
	return may
}

// overwritten applies the channel's overwrites for some ids together. Among them, an allow beats a deny.
func (r rules) overwritten(may permissions, ids ...string) permissions {
	var allow, deny permissions
	for _, o := range r.channel.Get("permission_overwrites").Array() {
		if slices.Contains(ids, o.Get("id").Str) {
			allow |= permissionsIn(o, "allow")
			deny |= permissionsIn(o, "deny")
		}
	}
	return may&^deny | allow
}

// toRead is what it takes to read the channel's earlier messages.
func (r rules) toRead() permissions {
	if isVoice(r.channel) {
		return viewChannel | readHistory | connect
	}
	return viewChannel | readHistory
}

// anyone reports whether the test holds for @everyone, for some one role, or for someone with an overwrite.
func (r rules) anyone(test func(permissions) bool) bool {
	// Roles and people have different ids, so each id can stand for both.
	ids := slices.Concat(r.roles.Get("#.id").Array(), r.channel.Get("permission_overwrites.#.id").Array())
	return test(r.permissionsOf(member{})) || slices.ContainsFunc(ids, func(id gjson.Result) bool {
		return test(r.permissionsOf(member{id: id.Str, roles: []string{id.Str}}))
	})
}

// openToAll reports whether everyone in the server can read the channel. One that is for adults is not.
func (r rules) openToAll() bool {
	return !r.channel.Get("nsfw").Bool() && !r.anyone(func(may permissions) bool { return !may.has(r.toRead()) })
}

// hidesHistory reports whether some who see the channel may not read its earlier messages.
func (r rules) hidesHistory() bool {
	return r.anyone(func(may permissions) bool { return may.has(viewChannel) && !may.has(readHistory) })
}

// isSeenFrom reports whether all who see another channel are known to see this one: everyone does, or the two have the
// same overwrites for that.
func (r rules) isSeenFrom(other rules) bool {
	if !r.anyone(func(may permissions) bool { return !may.has(viewChannel) }) {
		return true
	}
	return other.channel.Exists() && maps.Equal(r.viewers(), other.viewers())
}

// viewers says of each role or person with an overwrite for View Channel whether that allows it.
func (r rules) viewers() map[string]bool {
	allowed := map[string]bool{}
	for _, o := range r.channel.Get("permission_overwrites").Array() {
		allow, deny := permissionsIn(o, "allow"), permissionsIn(o, "deny")
		if (allow | deny).has(viewChannel) {
			allowed[o.Get("id").Str] = allow.has(viewChannel)
		}
	}
	return allowed
}
