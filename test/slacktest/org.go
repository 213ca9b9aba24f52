package slacktest

import (
	"fmt"
	"slices"
	"strings"
)

// An app that is OrgWide sees the workspace as one of two in an organisation. Ben and Help belong to Sibling, and both
// workspaces have General.
const (
	Org     = "E0ORG"
	Sibling = "T0SIBLING"
)

func teamOf(person string) string {
	if person == Ben {
		return Sibling
	}
	return Team
}

func inOrg(person, about string) string {
	about = strings.Replace(about, Team, teamOf(person), 1)
	return about + fmt.Sprintf(`,"enterprise_user":{"enterprise_id":%q,"teams":[%q]}`, Org, teamOf(person))
}

func isListedIn(team, channel string) bool {
	return team == "" || channel == General || (channel == Help) == (team == Sibling)
}

// checkTeam follows Slack's reference, in which these methods require team_id of an organisation's token.
func (s *Slack) checkTeam(c Call) (code string) {
	teams := map[string][]string{
		"users.conversations": {Team, Sibling}, "usergroups.list": {Team, Sibling}, "bots.info": {Team, Sibling, Org},
		"users.list": {Team, Sibling},
	}[c.Method]
	if c.app.OrgWide && teams != nil && !slices.Contains(teams, c.Args.Get("team_id")) {
		return s.wrong(c, "missing_argument")
	}
	return ""
}

func listTeams(_ *Slack, c Call) (string, string) {
	type team struct {
		ID string `json:"id"`
	}
	// A page may hold fewer than were asked for.
	c.Args.Set("limit", "1")
	return page(c, "teams", []team{{Team}, {Sibling}}), ""
}

// AddGroup adds a private channel with the older kind of id, which begins with G.
func (s *Slack) AddGroup(id string) { s.locked(func() { s.groups = append(s.groups, id) }) }

// MoveGroup changes the G of its id to C, as an invitation to share it does. The old id then names nothing.
// The event is that of https://github.com/slackapi/bolt-js/issues/779.
func (s *Slack) MoveGroup(from string) (to string) {
	to = "C" + from[1:]
	s.locked(func() {
		s.groups[slices.Index(s.groups, from)] = to
		for _, m := range s.messages[from] {
			m.Channel = to
		}
		s.messages[to] = s.messages[from]
		delete(s.messages, from)
		const event = `{"type":"channel_id_changed","old_channel_id":%q,"new_channel_id":%q,"event_ts":%q}`
		for _, a := range s.apps {
			a.emitJSON(fmt.Appendf(nil, event, from, to, s.newTS()))
		}
	})
	return to
}
