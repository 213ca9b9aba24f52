package console

import (
	"cmp"
	"slices"
	"strings"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface/room"
)

// projectCookie holds the active project. The page's script sets it.
const projectCookie = "parley_project"

type sidebar struct {
	Who      account.Account
	Projects []string
	Project  string
	// The lists are in the order in which they show.
	Favourites, Channels, Huddles, Direct, Archived, Pages []entry
}

// entry is a link in the sidebar.
type entry struct {
	Name, Path, Icon string
	// Count is of unread posts, or of what is waiting.
	Count            int64
	Private, Current bool
}

// sidebar is for the page at a path.
func (v *visit) sidebar(at string) (sidebar, error) {
	rooms, err := v.Ops.Rooms(v.ctx, v.by)
	waiting, waitingErr := v.Ops.Approvals(v.ctx, v.by)
	s := sidebar{Who: v.who}
	add := func(list *[]entry, e entry) {
		e.Current = at == e.Path || strings.HasPrefix(at, e.Path+"/")
		*list = append(*list, e)
	}
	for _, r := range rooms {
		if r.Project != "" && !r.Archived && !slices.Contains(s.Projects, r.Project) {
			s.Projects = append(s.Projects, r.Project)
		}
	}
	if slices.Sort(s.Projects); slices.Contains(s.Projects, v.cookie(projectCookie)) {
		s.Project = v.cookie(projectCookie)
	}
	var talksWith []string
	for _, r := range rooms {
		e := entry{Name: r.Name, Path: room.Path(r.ID, ""), Icon: r.Icon, Count: r.Unread, Private: r.Private && r.Kind == store.Channel}
		if r.Kind == store.DM {
			e.Name, e.Icon = v.dmName(r.Name, r.Creator, r.Roster.V), "agent"
			talksWith = append(talksWith, e.Name)
		}
		switch {
		case r.Kind != store.DM && s.Project != "" && r.Project != s.Project:
		case r.Archived:
			e.Count = 0
			add(&s.Archived, e)
		case r.Favourite:
			add(&s.Favourites, e)
		case r.Kind == store.Huddle:
			e.Icon = "mic"
			add(&s.Huddles, e)
		case r.Kind == store.DM:
			add(&s.Direct, e)
		default:
			add(&s.Channels, e)
		}
	}
	for _, a := range v.Ops.ListAgents(v.by).Agents {
		if a.Enabled && v.by.Can(ops.Write) && !slices.Contains(talksWith, a.Handle) {
			add(&s.Direct, entry{Name: a.Handle, Path: "/agents/" + a.Handle + "/dm", Icon: "agent"})
		}
	}
	slices.SortStableFunc(s.Direct, func(a, b entry) int { return cmp.Compare(a.Name, b.Name) })
	for _, p := range []struct {
		entry
		needs ops.Scope
	}{
		{entry{Name: "Threads", Path: "/threads", Icon: "threads"}, ops.Read},
		{entry{Name: "Approvals", Path: "/approvals", Icon: "check", Count: int64(len(waiting.Approvals))}, ops.Read},
		{entry{Name: "Agents", Path: "/agents", Icon: "agent"}, ops.Read},
		{entry{Name: "Logins", Path: "/logins", Icon: "key"}, ops.Read},
		{entry{Name: "Spend", Path: "/spend", Icon: "chart"}, ops.Read},
		{entry{Name: "People", Path: "/people", Icon: "people"}, ops.Administer},
		{entry{Name: "Audit log", Path: "/audit", Icon: "book"}, ops.Administer},
		{entry{Name: "Why no answer?", Path: "/why", Icon: "question"}, ops.Read},
	} {
		if v.by.Can(p.needs) {
			add(&s.Pages, p.entry)
		}
	}
	return s, cmp.Or(err, waitingErr)
}

// dmName follows the agent's handle, and says whose it is if it is another person's.
func (v *visit) dmName(name, creator string, roster []chat.AgentID) string {
	if len(roster) == 1 && name == string(roster[0]) {
		name = v.Ops.Agents.Get().Handle(roster[0])
	}
	if creator != v.who.Name {
		name += " with " + cmp.Or(creator, "a former member")
	}
	return name
}
