package slack

import (
	"context"
	"slices"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
)

const (
	// membersPage is the most that Slack lists at once. A channel is read up to maxMemberPages.
	membersPage    = 1000
	maxMemberPages = 20
	// maxUserPages is half of the calls that Slack allows for a workspace's list in a minute.
	maxUserPages = 10
)

// members lists a channel's members until enough is true for a page. It fails for a channel that has too many.
func (a *App) members(ctx context.Context, channel string, enough func(page []string) bool) (all []string, _ error) {
	query := slackapi.GetUsersInConversationParameters{ChannelID: channel, Limit: membersPage}
	for range maxMemberPages {
		page, next, err := a.api.GetUsersInConversationContext(ctx, &query)
		if err != nil {
			return nil, fault("conversations.members", err)
		}
		all = append(all, page...)
		if next == "" || enough(page) {
			return all, nil
		}
		query.Cursor = next
	}
	return nil, errUnreadable
}

func (a *App) requireMember(ctx context.Context, channel string, who chat.PersonID) error {
	found := func(members []string) bool { return slices.Contains(members, string(who)) }
	members, err := a.members(ctx, channel, found)
	if err == nil && !found(members) {
		return errUnreadable
	}
	return err
}

// hidesFromGuests reports whether a guest may be reading the thread of m, who is not in a public channel.
func (a *App) hidesFromGuests(ctx context.Context, m chat.Inbound, channel string) (bool, error) {
	if m.Direct || channel == m.Thread.Channel {
		return false, nil
	}
	unsure, err := a.onlyIn(ctx, m.Thread.Channel, channel)
	if err != nil {
		return true, err
	}
	if len(unsure) > maxLookUps {
		staff, err := a.staffAround(ctx, m.Thread.Channel)
		if err != nil {
			return true, err
		}
		unsure = slices.DeleteFunc(unsure, func(id string) bool { return staff[id] })
	}
	if len(unsure) > maxLookUps {
		return true, nil
	}
	self, err := a.identity(ctx)
	if err != nil {
		return true, err
	}
	for _, id := range unsure {
		u, err := a.user(ctx, chat.PersonID(id))
		if err != nil || self.hasAsGuest(u) {
			return true, err
		}
	}
	return false, nil
}

// onlyIn lists the members of a channel who are not in another.
func (a *App) onlyIn(ctx context.Context, channel, other string) ([]string, error) {
	never := func([]string) bool { return false }
	here, err := a.members(ctx, channel, never)
	if err != nil {
		return nil, err
	}
	there, err := a.members(ctx, other, never)
	if err != nil {
		return nil, err
	}
	slices.Sort(there)
	return slices.DeleteFunc(here, func(id string) bool {
		_, inBoth := slices.BinarySearch(there, id)
		return inBoth
	}), nil
}

// hasAsGuest reports whether someone reads only the channels that they are in. A closed account reads none.
func (me identity) hasAsGuest(u *slackapi.User) bool {
	ours := me.isAt(u.TeamID, u.Enterprise.EnterpriseID)
	return !u.Deleted && (!ours || u.IsRestricted || u.IsUltraRestricted || u.IsStranger)
}

// staffAround has those of a channel's workspace who are known to be no guests.
func (a *App) staffAround(ctx context.Context, channel string) (map[string]bool, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return nil, err
	}
	c, err := a.conversation(ctx, channel)
	if err != nil {
		return nil, err
	}
	return a.staff.Get(c.ContextTeamID, knownFor, func() (map[string]bool, error) {
		return a.listStaff(ctx, self, c.ContextTeamID)
	})
}

func (a *App) listStaff(ctx context.Context, self identity, team string) (map[string]bool, error) {
	staff := map[string]bool{}
	_, err := a.listPeople(ctx, team, maxUserPages, func(u slackapi.User) { staff[u.ID] = !self.hasAsGuest(&u) })
	return staff, err
}
