package slack

import (
	"context"
	"net/url"
	"strconv"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
)

// A message's sender must be known before it is answered, and a look-up is trusted only for knownFor. So an app that
// is in use lists its people ahead. Channels are not listed, so that one which has just been shared is seen to be.

const (
	// listEvery is a little less than knownFor.
	listEvery = 4 * time.Minute
	// inUseFor is how long the listing goes on after the last look-up.
	inUseFor = time.Hour
	// maxPagesAhead leaves most of the calls that Slack allows in a minute to others.
	maxPagesAhead = 5
)

// listAhead keeps the workspace's people known until ctx ends. Those of a large one are looked up one by one.
func (a *App) listAhead(ctx context.Context, self identity) {
	if self.orgWide() {
		return
	}
	usedAt := time.Now()
	for {
		whole, err := a.listPeople(ctx, "", maxPagesAhead, a.learnPerson)
		if err != nil {
			a.Log.Debug("cannot list the people ahead", "err", err)
		} else if !whole {
			return
		}
		select {
		case <-time.After(listEvery):
		case <-ctx.Done():
			return
		}
		if len(a.used) == 0 && time.Since(usedAt) < inUseFor {
			continue
		}
		select {
		case <-a.used:
			usedAt = time.Now()
		case <-ctx.Done():
			return
		}
	}
}

func (a *App) learnPerson(u slackapi.User) {
	// The rest of a profile is large, and of no use here.
	u.Profile = slackapi.UserProfile{DisplayName: u.Profile.DisplayName, RealName: u.Profile.RealName}
	a.users.Put(chat.PersonID(u.ID), knownFor, &u)
}

// listPeople reports whether so many pages held all of a workspace's people. team is empty for the token's own.
func (a *App) listPeople(ctx context.Context, team string, pages int, each func(slackapi.User)) (whole bool, _ error) {
	query := url.Values{"limit": {strconv.Itoa(membersPage)}}
	if team != "" {
		query.Set("team_id", team)
	}
	for range pages {
		var p struct {
			slackapi.SlackResponse
			Members []slackapi.User `json:"members"`
		}
		if err := a.call(ctx, "users.list", query, &p); err != nil {
			return false, fault("users.list", err)
		}
		for _, u := range p.Members {
			each(u)
		}
		if p.ResponseMetadata.Cursor == "" {
			return true, nil
		}
		query.Set("cursor", p.ResponseMetadata.Cursor)
	}
	return false, nil
}
