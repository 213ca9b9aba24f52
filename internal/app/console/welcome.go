package console

import (
	"cmp"
	"slices"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/surface/room"
)

// starter is an agent on the first-run page. Provider is empty if it needs no key.
type starter struct {
	ops.Agent
	Provider string
}

func (v *visit) starters() (all []starter, _ error) {
	logins, err := v.Ops.Logins(v.ctx, v.by)
	for _, a := range v.Ops.ListAgents(v.by).Agents {
		s, settings := starter{Agent: a}, v.Ops.Agents.Get()[a.ID]
		for _, shared := range logins.Shared {
			if shared.Provider == string(settings.Provider) && (!shared.Present || shared.Broken && !shared.Configured) && !settings.PerPerson {
				s.Provider = shared.Provider
			}
		}
		if a.Enabled {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b starter) int { return min(len(a.Provider), 1) - min(len(b.Provider), 1) })
	return all, err
}

func welcome(v *visit) error {
	all, err := v.starters()
	return v.show(frame{Title: "Welcome"}, welcomePage(v.by, all), err)
}

// firstMessage takes a key if one is needed, makes the first channel, and asks the agent.
func firstMessage(v *visit) error {
	all, err := v.starters()
	i := slices.IndexFunc(all, func(s starter) bool { return s.Handle == v.value("agent") })
	if err != nil || i < 0 {
		return cmp.Or(err, invalid("choose an agent"))
	}
	if all[i].Provider != "" {
		if err := v.Ops.SetSharedKey(v.ctx, v.by, all[i].Provider, v.value("key")); err != nil {
			return err
		}
	}
	rooms, err := v.Ops.Rooms(v.ctx, v.by)
	if err == nil && len(rooms) == 0 {
		_, err = v.Ops.CreateRoom(v.ctx, v.by, ops.RoomSettings{Name: "general", Description: "Where everyone talks.", Roster: []chat.AgentID{all[i].ID}}, false, nil)
	}
	dm, dmErr := v.Ops.DM(v.ctx, v.by, all[i].Handle)
	if err = cmp.Or(err, dmErr); err == nil {
		_, err = v.Ops.Write(v.ctx, v.by, ops.Writing{Room: dm.ID, Thread: room.MainLine, Text: v.value("text")})
	}
	return v.then(room.Path(dm.ID, ""), err)
}
