package inbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// facts gathers what routing needs. Only a top-level post that a roster could claim costs a call to the surface.
func (s *sorting) facts(ctx context.Context) (route.Facts, error) {
	f := route.Facts{Follow: s.agent.Follow, NeedsMention: s.app.Surface.Limits().NeedsMention}
	t := s.m.Thread

	known, err := s.Store.ListApps(ctx)
	if err != nil {
		return f, err
	}
	s.neighbours = map[chat.PersonID]surface.App{}
	for _, row := range known {
		app, configured := s.Apps.Get()[row.ID]
		switch {
		case row.ID == s.app.ID:
			f.Self, s.self = row.Person, row.Person
		case configured && row.Surface == t.Surface && row.Workspace == t.Workspace:
			f.Others = append(f.Others, row.Person)
			s.neighbours[row.Person] = app
		}
	}

	s.conversation, err = s.Store.FindConversation(ctx, s.key())
	if err != nil && !store.NotFound(err) {
		return f, err
	}
	f.Follow = cmp.Or(s.conversation.Follow, f.Follow)
	noFollowUp, err := followup.Refused(ctx, s.Store.Queries, s.conversation, s.agent, true)
	if err != nil {
		return f, err
	}
	if noFollowUp {
		// People can talk about its answer without being told each time that it takes no follow-up.
		f.Follow = route.FollowNever
	}
	if !s.m.Root && !s.m.Main {
		if f.Follow == route.FollowJoined {
			turns, err := s.Store.LastTurns(ctx, s.conversation.ID, 1)
			if f.Joined = len(turns) > 0 || s.conversation.Follow != ""; err != nil {
				return f, err
			}
		}
		if f.Follow == route.FollowPosted && s.m.RootAuthor == "" {
			// The surface does not say who wrote the root, but a wake's was posted for this agent.
			said, err := s.Store.Said(ctx, s.conversation.ID)
			if err != nil {
				return f, err
			} else if slices.ContainsFunc(said, func(m store.Inbound) bool { return m.V.Root && m.V.Sender.ID == chat.Platform.ID }) {
				s.m.RootAuthor = s.self
			}
		}
		f.Claimed, err = s.Store.IsClaimed(ctx, s.row.Lane)
		return f, err
	}
	if f.NeedsMention || route.Address(s.m, f) != route.NotMentioned {
		return f, nil
	}
	err = s.readRoster(ctx)
	f.Watching, f.Roster = slices.Contains(s.roster, s.agent.ID), len(s.roster)
	return f, err
}

// readRoster takes the channel's own settings, or else the apps that watch it.
func (s *sorting) readRoster(ctx context.Context) error {
	settings, err := s.Store.SettingsOf(ctx, s.m.Thread)
	if err != nil || settings.ID != "" {
		s.roster, s.mode = slices.DeleteFunc(settings.Roster.V, func(id chat.AgentID) bool { return s.Agents.Get()[id].ID == "" }), settings.ReplyMode
		return err
	}
	if len(s.app.Watch) == 0 {
		return nil
	}
	place, err := s.PlaceOf(ctx, s.app, s.m)
	for _, app := range append(slices.Collect(maps.Values(s.neighbours)), s.app) {
		if watches(s.app, s.m.Thread, place) && watches(app, s.m.Thread, place) {
			s.roster = append(s.roster, app.Agent)
		}
	}
	return err
}

func watches(app surface.App, t chat.Thread, place chat.Place) bool {
	return slices.ContainsFunc(app.Watch, func(entry string) bool {
		return entry == t.Channel || strings.EqualFold(entry, place.Name)
	})
}

// sender looks up who wrote the message. Someone whom the surface will not vouch for is no member.
func (s *sorting) sender(ctx context.Context) (chat.Person, error) {
	directory, ok := s.app.Surface.(surface.Directory)
	if !ok {
		return s.m.Sender, nil
	}
	p, err := surface.Retry(ctx, func() (chat.Person, error) { return directory.Person(ctx, s.m.Address, s.m.Sender) })
	switch {
	case err == nil:
		return p, nil
	case ctx.Err() == nil && (surface.Classify(err).Final() || !s.agent.Allow.Members):
		return chat.Person{ID: s.m.Sender.ID, Name: s.m.Sender.Name}, nil
	default:
		// The message stays stored until the owner has mended the app's token.
		return p, fmt.Errorf("look up sender: %w", err)
	}
}
