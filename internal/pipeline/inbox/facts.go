package inbox

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// facts gathers what routing needs. Only a top-level post that a roster could claim costs a call to the surface.
func (r *routing) facts(ctx context.Context) (route.Facts, error) {
	f := route.Facts{NeedsMention: r.app.Surface.Limits().NeedsMention, Bots: r.agent.Bots}
	if err := r.readApps(ctx, &f); err != nil {
		return f, err
	}
	if err := r.readConversation(ctx, &f); err != nil {
		return f, err
	}
	if !r.m.Root && !r.m.Main {
		err := r.readThread(ctx, &f)
		return f, err
	}
	why := route.Address(r.m, f)
	if f.NeedsMention || why != route.NotMentioned && why != route.BotNoMention {
		return f, nil
	}
	if err := r.readRoster(ctx); err != nil {
		return f, err
	}
	f.Watching = slices.Contains(r.roster, r.agent.ID)
	f.Roster = len(r.roster)
	return f, nil
}

// readApps finds who this app is on its surface, and who the other agents' apps are in its workspace.
func (r *routing) readApps(ctx context.Context, f *route.Facts) error {
	known, err := r.store.ListApps(ctx)
	if err != nil {
		return err
	}
	r.neighbours = map[chat.PersonID]surface.App{}
	for _, row := range known {
		f.Agents = append(f.Agents, row.Person)
		app, configured := r.inbox.Apps.Get()[row.ID]
		switch {
		case row.ID == r.app.ID:
			f.Self = row.Person
			r.self = row.Person
		case configured && row.Surface == r.m.Thread.Surface && row.Workspace == r.m.Thread.Workspace:
			f.Others = append(f.Others, row.Person)
			r.neighbours[row.Person] = app
		}
	}
	return nil
}

// readConversation finds the agent's conversation in the thread, and which replies the agent follows there.
func (r *routing) readConversation(ctx context.Context, f *route.Facts) (err error) {
	r.conversation, err = r.store.FindConversation(ctx, conversationKey(r.agent.ID, r.m.Thread))
	if err != nil && !store.NotFound(err) {
		return err
	}
	f.Follow = cmp.Or(r.conversation.Follow, r.agent.Follow)
	noFollowUp, err := followup.Refused(ctx, r.store.Queries, r.conversation, r.agent, true)
	if err != nil {
		return err
	}
	if noFollowUp {
		// People can talk about the answer without being told each time that it takes no follow-up.
		f.Follow = route.FollowNever
	}
	return nil
}

// readThread finds the agent's part in the thread that a reply is in.
func (r *routing) readThread(ctx context.Context, f *route.Facts) (err error) {
	if f.Follow == route.FollowJoined {
		turns, err := r.store.LastTurns(ctx, r.conversation.ID, 1)
		if err != nil {
			return err
		}
		f.Joined = len(turns) > 0 || r.conversation.Follow != ""
	}
	if f.Follow == route.FollowPosted && r.m.RootAuthor == "" {
		// The surface does not say who wrote the root, but a wake's root was posted for this agent.
		said, err := r.store.Said(ctx, r.conversation.ID)
		if err != nil {
			return err
		}
		isWakesRoot := func(m store.Inbound) bool { return m.V.Root && m.V.Author().ID == chat.Platform.ID }
		if slices.ContainsFunc(said, isWakesRoot) {
			r.m.RootAuthor = r.self
		}
	}
	f.Claimed, err = r.store.IsClaimed(ctx, r.row.Lane)
	return err
}

// readRoster takes the channel's own settings, or else the apps that watch the channel.
func (r *routing) readRoster(ctx context.Context) error {
	settings, err := r.store.SettingsOf(ctx, r.m.Thread)
	if err != nil {
		return err
	}
	if settings.ID != "" {
		r.roster = r.configured(settings.Roster.V)
		r.mode = settings.ReplyMode
		return nil
	}
	if len(r.app.Watch) == 0 {
		return nil
	}
	place, err := r.inbox.PlaceOf(ctx, r.app, r.m)
	if err != nil {
		return err
	}
	ids, err := r.store.FormerIDs(ctx, r.m.Thread.Surface, r.m.Thread.Channel)
	ids = append(ids, r.m.Thread.Channel)
	if err != nil || !watches(r.app, ids, place) {
		return err
	}
	for _, app := range r.neighbours {
		if watches(app, ids, place) {
			r.roster = append(r.roster, app.Agent)
		}
	}
	r.roster = append(r.roster, r.app.Agent)
	return nil
}

// configured drops the agents that have left the configuration.
func (r *routing) configured(ids []chat.AgentID) []chat.AgentID {
	agents := r.inbox.Agents.Get()
	return slices.DeleteFunc(ids, func(id chat.AgentID) bool { return agents[id].ID == "" })
}

// watches takes every id that a channel has had.
func watches(app surface.App, ids []string, place chat.Place) bool {
	return slices.ContainsFunc(app.Watch, func(entry string) bool {
		return slices.Contains(ids, entry) || strings.EqualFold(entry, place.Name)
	})
}
