package slack

import (
	"context"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
)

// orgWide reports whether the app is installed for a whole organisation. Its token then names no workspace.
func (me identity) orgWide() bool { return me.enterprise != "" && me.team == me.enterprise }

// workspaces lists the values of team_id that cover the installation, for a method that lists one workspace's things.
// A workspace's own token needs none, so it has one value, which is empty.
func (a *App) workspaces(ctx context.Context, try retrier) (all []string, _ error) {
	self, err := a.identity(ctx)
	if err != nil {
		return nil, err
	}
	if !self.orgWide() {
		return []string{""}, nil
	}
	query := slackapi.ListTeamsParameters{Limit: pageSize}
	readPage := func() error {
		teams, next, err := a.api.ListTeamsContext(ctx, query)
		if err != nil {
			return fault("auth.teams.list", err)
		}
		for _, team := range teams {
			all = append(all, team.ID)
		}
		query.Cursor = next
		return nil
	}
	for {
		if err := try(readPage); err != nil {
			return nil, err
		}
		if query.Cursor == "" {
			return all, nil
		}
	}
}

// memberships lists the conversations that the app is in, once each, although workspaces can share one.
func (a *App) memberships(ctx context.Context, try retrier) (all []slackapi.Channel, _ error) {
	teams, err := a.workspaces(ctx, try)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, team := range teams {
		channels, err := a.membershipsIn(ctx, team, try)
		if err != nil {
			return nil, err
		}
		for _, c := range channels {
			if !seen[c.ID] {
				seen[c.ID] = true
				all = append(all, c)
			}
		}
	}
	return all, nil
}

func (a *App) botInfo(ctx context.Context, id string) (*slackapi.Bot, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return nil, err
	}
	query := slackapi.GetBotInfoParameters{Bot: id}
	if self.orgWide() {
		query.TeamID = self.enterprise
	}
	bot, err := a.api.GetBotInfoContext(ctx, query)
	return bot, fault("bots.info", err)
}

// teamOf is a member's own workspace. Routing has just looked them up, so it costs no call.
func (a *App) teamOf(ctx context.Context, member chat.PersonID) (string, error) {
	self, err := a.identity(ctx)
	if err != nil || self.enterprise == "" {
		return self.team, err
	}
	u, err := a.user(ctx, member)
	if err != nil {
		return "", err
	}
	// Slack gives the organisation as the team of some of its people.
	if u.TeamID == self.enterprise && len(u.Enterprise.Teams) > 0 {
		return u.Enterprise.Teams[0], nil
	}
	return u.TeamID, nil
}

func (a *App) user(ctx context.Context, id chat.PersonID) (*slackapi.User, error) {
	return a.users.Get(id, knownFor, func() (*slackapi.User, error) {
		u, err := a.api.GetUserInfoContext(ctx, string(id))
		return u, fault("users.info", err)
	})
}
