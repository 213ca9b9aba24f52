package console

import (
	"slices"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/login"
	"parley/internal/surface/room"
)

// starter is an agent on the first-run page. Provider is empty if it needs no key.
type starter struct {
	resource.Agent
	Provider string
}

// starters lists the enabled agents. Those that need no key come first.
func (v *visit) starters() ([]starter, error) {
	logins, err := v.Ops.People.ListLogins(v.ctx, v.by)
	if err != nil {
		return nil, err
	}
	var ready, needKey []starter
	for _, a := range v.Ops.ListAgents(v.by).Agents {
		if !a.Enabled {
			continue
		}
		settings := v.Ops.Agents.Get()[a.ID]
		provider := string(settings.Provider)
		if !settings.PerPerson && lacksKey(logins.Shared, provider) {
			needKey = append(needKey, starter{Agent: a, Provider: provider})
		} else {
			ready = append(ready, starter{Agent: a})
		}
	}
	return append(ready, needKey...), nil
}

// lacksKey reports whether a provider's shared key is missing, or is broken and can be replaced in the console.
func lacksKey(shared []login.Shared, provider string) bool {
	return slices.ContainsFunc(shared, func(s login.Shared) bool {
		return s.Provider == provider && (!s.Present || s.Broken && !s.Configured)
	})
}

func welcome(v *visit) error {
	all, err := v.starters()
	return v.show(frame{Title: "Welcome"}, welcomePage(v.by, all), err)
}

// firstMessage takes a key if one is needed, makes the first channel, and asks the agent.
func firstMessage(v *visit) error {
	all, err := v.starters()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(s starter) bool { return s.Handle == v.value("agent") })
	if i < 0 {
		return invalid("choose an agent")
	}
	chosen := all[i]
	if chosen.Provider != "" {
		if err := v.Ops.People.SetSharedKey(v.ctx, v.by, chosen.Provider, v.value("key")); err != nil {
			return err
		}
	}
	if err := v.makeFirstChannel(chosen.ID); err != nil {
		return err
	}
	dm, err := v.Ops.Rooms.DM(v.ctx, v.by, chosen.Handle)
	if err != nil {
		return err
	}
	_, err = v.Ops.Rooms.Write(v.ctx, v.by, ops.Writing{Room: dm.ID, Thread: room.MainLine, Text: v.value("text")})
	return v.then(room.Path(dm.ID, ""), err)
}

// makeFirstChannel makes #general, unless the caller can read a room already.
func (v *visit) makeFirstChannel(agent chat.AgentID) error {
	rooms, err := v.Ops.Rooms.List(v.ctx, v.by)
	if err != nil || len(rooms) > 0 {
		return err
	}
	general := ops.RoomSettings{Name: "general", Description: "Where everyone talks.", Roster: []chat.AgentID{agent}}
	_, err = v.Ops.Rooms.Create(v.ctx, v.by, general, false, nil)
	return err
}
