package console

import (
	"cmp"
	"slices"
	"strings"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface/room"
)

// projectCookie holds the active project. The page's script sets it.
const projectCookie = "parley_project"

type sidebar struct {
	Who account.Account
	// LockedOut is set if signing out leaves no way back in but a link.
	LockedOut bool
	Projects  []string
	Project   string
	// The lists are in the order in which they show.
	Favourites, Channels, Huddles, Elsewhere, Direct, Archived, Pages []entry
}

// entry is a link in the sidebar.
type entry struct {
	Name, Path, Icon string
	// Count is of unread posts, or of what is waiting.
	Count            int64
	Private, Current bool
}

// sidebar makes the sidebar of the page at a path.
func (v *visit) sidebar(at string) (sidebar, error) {
	rooms, err := v.Ops.Rooms.List(v.ctx, v.by)
	if err != nil {
		return sidebar{}, err
	}
	waiting, err := v.Ops.Approvals(v.ctx, v.by)
	if err != nil {
		return sidebar{}, err
	}
	s := sidebar{Who: v.who, Projects: projectsOf(rooms), Pages: pagesFor(v.by, len(waiting.Approvals))}
	if active := v.plainCookie(projectCookie); slices.Contains(s.Projects, active) {
		s.Project = active
	}
	v.listRooms(&s, rooms)
	for _, list := range [][]entry{s.Favourites, s.Channels, s.Huddles, s.Elsewhere, s.Direct, s.Archived, s.Pages} {
		for i, e := range list {
			list[i].Current = at == e.Path || strings.HasPrefix(at, e.Path+"/")
		}
	}
	return s, nil
}

func projectsOf(rooms []ops.Listed) []string {
	var projects []string
	for _, r := range rooms {
		if r.Project != "" && !r.Archived {
			projects = append(projects, r.Project)
		}
	}
	slices.Sort(projects)
	return slices.Compact(projects)
}

// listRooms sorts the rooms into the sidebar's lists, and offers a DM with each agent that has none yet.
func (v *visit) listRooms(s *sidebar, rooms []ops.Listed) {
	var talksWith []string
	for _, r := range rooms {
		e := entry{
			Name:    r.Name,
			Path:    room.Path(r.ID, ""),
			Icon:    r.Icon,
			Count:   r.Unread,
			Private: r.Private && r.Kind == store.Channel,
		}
		if r.Kind == store.DM {
			e.Name = v.dmName(r.Name, r.Creator, r.Roster.V)
			e.Icon = "agent"
			talksWith = append(talksWith, e.Name)
		}
		switch {
		case r.Kind != store.DM && s.Project != "" && r.Project != s.Project:
			// A room in another project shows only while it has news.
			if r.Unread > 0 && !r.Archived {
				s.Elsewhere = append(s.Elsewhere, e)
			}
		case r.Archived:
			e.Count = 0
			s.Archived = append(s.Archived, e)
		case r.Favourite:
			s.Favourites = append(s.Favourites, e)
		case r.Kind == store.Huddle:
			e.Icon = "mic"
			s.Huddles = append(s.Huddles, e)
		case r.Kind == store.DM:
			s.Direct = append(s.Direct, e)
		default:
			s.Channels = append(s.Channels, e)
		}
	}
	for _, a := range v.Ops.ListAgents(v.by).Agents {
		if a.Enabled && v.by.Can(resource.Write) && !slices.Contains(talksWith, a.Handle) {
			s.Direct = append(s.Direct, entry{Name: a.Handle, Path: "/agents/" + a.Handle + "/dm", Icon: "agent"})
		}
	}
	slices.SortStableFunc(s.Direct, func(a, b entry) int { return cmp.Compare(a.Name, b.Name) })
}

// pagesFor lists the pages that the caller may open. waiting counts the open questions and approvals.
func pagesFor(by ops.Caller, waiting int) []entry {
	all := []struct {
		entry
		needs resource.Scope
	}{
		{entry{Name: "Threads", Path: "/threads", Icon: "threads"}, resource.Read},
		{entry{Name: "Approvals", Path: "/approvals", Icon: "check", Count: int64(waiting)}, resource.Read},
		{entry{Name: "Schedules", Path: "/schedules", Icon: "clock"}, resource.Read},
		{entry{Name: "Notes", Path: "/notes", Icon: "pencil"}, resource.Read},
		{entry{Name: "Agents", Path: "/agents", Icon: "agent"}, resource.Read},
		{entry{Name: "Logins", Path: "/logins", Icon: "key"}, resource.Read},
		{entry{Name: "Spend", Path: "/spend", Icon: "chart"}, resource.Read},
		{entry{Name: "Budgets", Path: "/budgets", Icon: "gauge"}, resource.Operate},
		{entry{Name: "Environments", Path: "/environments", Icon: "layers"}, resource.Administer},
		{entry{Name: "People", Path: "/people", Icon: "people"}, resource.Administer},
		{entry{Name: "Audit log", Path: "/audit", Icon: "book"}, resource.Administer},
		{entry{Name: "Why no answer?", Path: "/why", Icon: "question"}, resource.Read},
		{entry{Name: "Your account", Path: "/account", Icon: "shield"}, resource.Read},
	}
	var pages []entry
	for _, p := range all {
		if by.Can(p.needs) {
			pages = append(pages, p.entry)
		}
	}
	return pages
}

// dmName follows the agent's handle, and says whose DM it is if that is another person.
func (v *visit) dmName(name, creator string, roster []chat.AgentID) string {
	if len(roster) == 1 && name == string(roster[0]) {
		name = v.Ops.Agents.Get().Handle(roster[0])
	}
	if creator != v.who.Name {
		name += " with " + cmp.Or(creator, "a former member")
	}
	return name
}
