package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func authTest(_ *Slack, c Call) (string, string) {
	const fields = `"url":"https://example.slack.com/","team":"Example","user":%q,"team_id":%q,"user_id":%q,"bot_id":%q`
	if c.app.OrgWide {
		const ofOrg = fields + `,"enterprise_id":%[2]q,"is_enterprise_install":true`
		return fmt.Sprintf(ofOrg, c.app.name, Org, c.app.User, c.app.Bot), ""
	}
	return fmt.Sprintf(fields, c.app.name, Team, c.app.User, c.app.Bot), ""
}

func openConnection(_ *Slack, c Call) (string, string) {
	return fmt.Sprintf(`"url":"ws://%s/socket/%s?ticket=dummy-ticket"`, c.host, c.app.ID), ""
}

func botsInfo(s *Slack, c Call) (string, string) {
	id := c.Args.Get("bot")
	for _, a := range s.apps {
		if a.Bot == id {
			return fmt.Sprintf(`"bot":{"id":%q,"name":%q,"app_id":%q,"user_id":%q}`, id, a.name, a.ID, a.User), ""
		}
	}
	if s.bots[id] == "" {
		return "", "bot_not_found"
	}
	return fmt.Sprintf(`"bot":{"id":%q,"name":%q}`, id, s.bots[id]), ""
}

var people = map[string]string{
	Ana:      `"name":"ana","team_id":"` + Team + `","tz":"Europe/Berlin"`,
	Ben:      `"name":"ben","team_id":"` + Team + `"`,
	Cy:       `"name":"cy","team_id":"` + Team + `"`,
	Guest:    `"name":"guest","team_id":"` + Team + `","is_restricted":true`,
	Outsider: `"name":"outsider","team_id":"T0ELSEWHERE"`,
}

// Crowd lists further members of the workspace.
func Crowd() (ids []string) {
	for i := range 1200 {
		ids = append(ids, fmt.Sprint("U0CROWD", i))
	}
	return ids
}

// ListCrowd adds the Crowd to the workspace's list of people, which then takes two pages.
func (s *Slack) ListCrowd() { s.locked(func() { s.crowded = true }) }

func usersInfo(s *Slack, c Call) (string, string) {
	user := s.user(c, c.Args.Get("user"))
	if user == nil {
		return "", "user_not_found"
	}
	return fmt.Sprintf(`"user":%s`, user), ""
}

func usersList(s *Slack, c Call) (string, string) {
	var all []json.RawMessage
	ids := []string{Ana, Ben, Cy, Guest}
	if s.crowded {
		ids = append(Crowd(), ids...)
	}
	for _, a := range s.apps {
		ids = append(ids, a.User)
	}
	for _, id := range ids {
		all = append(all, s.user(c, id))
	}
	return page(c, "members", all), ""
}

func (s *Slack) user(c Call, id string) json.RawMessage {
	about, ok := people[id]
	if strings.HasPrefix(id, "U0CROWD") {
		about, ok = `"name":"someone","team_id":"`+Team+`"`, true
	}
	for _, a := range s.apps {
		if a.User == id {
			about, ok = fmt.Sprintf(`"name":%q,"team_id":%q,"is_bot":true`, a.name, Team), true
		}
	}
	if !ok {
		return nil
	}
	if slices.Contains(s.deactivated, id) {
		about += `,"deleted":true`
	}
	if c.app.OrgWide && id != Outsider {
		about = inOrg(id, about)
	}
	return fmt.Appendf(nil, `{"id":%q,%s}`, id, about)
}

// Deactivate closes a person's account.
func (s *Slack) Deactivate(id string) { s.locked(func() { s.deactivated = append(s.deactivated, id) }) }

// Oncall is a user group, whose handle is "oncall".
const Oncall = "S0ONCALL"

func usergroupsList(_ *Slack, c Call) (string, string) {
	if !strings.Contains(c.app.Scopes, "usergroups:read") {
		return "", "missing_scope"
	}
	return fmt.Sprintf(`"usergroups":[{"id":%q,"team_id":%q,"name":"On call","handle":"oncall"}]`, Oncall, Team), ""
}

func (s *Slack) channel(id string) json.RawMessage {
	if isDM(id) {
		return fmt.Appendf(nil, `{"id":%q,"is_im":true}`, id)
	}
	team := Team
	if !isListedIn(Team, id) && slices.ContainsFunc(s.apps, func(a *App) bool { return a.OrgWide }) {
		team = Sibling
	}
	return fmt.Appendf(nil, `{"id":%q,"name":%q,"is_private":%t,"is_ext_shared":%t,"context_team_id":%q}`,
		id, strings.ToLower(id[2:]), id == Private || slices.Contains(s.groups, id), slices.Contains(s.shared, id), team)
}

// Share opens a channel to another organisation, by Slack Connect.
func (s *Slack) Share(channel string) { s.locked(func() { s.shared = append(s.shared, channel) }) }

func conversationsInfo(s *Slack, c Call) (string, string) {
	return fmt.Sprintf(`"channel":%s`, s.channel(c.Args.Get("channel"))), ""
}

// SetMembers says who is in a channel. Until then Ana, Ben and Cy are in each, except that Cy is not in Private.
func (s *Slack) SetMembers(channel string, people ...string) {
	s.locked(func() { s.members[channel] = people })
}

func conversationsMembers(s *Slack, c Call) (string, string) {
	channel := c.Args.Get("channel")
	members, set := s.members[channel]
	switch {
	case set:
	case isDM(channel):
		members = []string{"U" + strings.TrimPrefix(channel, c.app.DM("U"))}
	case channel == Private:
		members = []string{Ana, Ben}
	default:
		members = []string{Ana, Ben, Cy}
	}
	return page(c, "members", slices.Concat(members, []string{c.app.User})), ""
}

func conversationsOpen(s *Slack, c Call) (string, string) {
	if people[c.Args.Get("users")] == "" {
		return "", "user_not_found"
	}
	return fmt.Sprintf(`"channel":%s`, s.channel(c.app.DM(c.Args.Get("users")))), ""
}

func usersConversations(s *Slack, c Call) (string, string) {
	var all []json.RawMessage
	ids := slices.AppendSeq([]string{General, Help, Private}, maps.Keys(s.messages))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		wanted := !isDM(id) || slices.Contains(strings.Split(c.Args.Get("types"), ","), "im")
		if wanted && c.app.isIn(id) && isListedIn(c.Args.Get("team_id"), id) {
			all = append(all, s.channel(id))
		}
	}
	return page(c, "channels", all), ""
}

// history has roots alone, newest first.
func history(s *Slack, c Call) (string, string) {
	after := oldest(c)
	before := fmt.Sprintf("%017s", cmp.Or(c.Args.Get("latest"), "9999999999.999999"))
	all := s.list(c, func(m *Message) bool { return m.TS > after && m.TS < before && m.Thread() == m.TS })
	slices.Reverse(all)
	return page(c, "messages", all), ""
}

// replies begins with the root, however old that is.
func replies(s *Slack, c Call) (string, string) {
	root := c.Args.Get("ts")
	if s.find(c.Args.Get("channel"), root) == nil {
		return "", "thread_not_found"
	}
	after := oldest(c)
	all := s.list(c, func(m *Message) bool { return m.TS == root || m.ThreadTS == root && m.TS > after })
	return page(c, "messages", all), ""
}

func oldest(c Call) string { return fmt.Sprintf("%017s", c.Args.Get("oldest")) }

func (s *Slack) list(c Call, wanted func(*Message) bool) (all []Message) {
	withMetadata, _ := strconv.ParseBool(c.Args.Get("include_all_metadata"))
	for _, m := range s.messages[c.Args.Get("channel")] {
		if wanted(m) {
			entry := *m
			entry.Channel = ""
			if !withMetadata {
				entry.Metadata = nil
			}
			all = append(all, entry)
		}
	}
	return all
}

func page[T any](c Call, name string, all []T) string {
	from, _ := strconv.Atoi(c.Args.Get("cursor"))
	limit, err := strconv.Atoi(c.Args.Get("limit"))
	if err != nil {
		limit = 100
	}
	to := min(from+limit, len(all))
	next := ""
	if to < len(all) {
		next = strconv.Itoa(to)
	}
	items, _ := json.Marshal(all[from:to])
	return fmt.Sprintf(`%q:%s,"has_more":%t,"response_metadata":{"next_cursor":%q}`, name, items, next != "", next)
}
