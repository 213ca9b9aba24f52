package slack

import (
	"context"
	"net/url"
	"slices"
	"strings"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Locate implements surface.Locator. A thread is a link to any message in it, or "CHANNEL/TS".
func (a *App) Locate(ctx context.Context, t surface.Target) (to chat.Address, direct bool, err error) {
	self, err := a.identity(ctx)
	if err != nil {
		return to, false, err
	}
	to.Thread = chat.Thread{Surface: Name, Workspace: self.team, Channel: t.Channel}
	switch {
	case t.Person != "":
		dm, err := a.openDM(ctx, t.Person)
		if err != nil {
			return to, false, err
		}
		to.Thread.Channel = dm
		return to, true, nil
	case t.Thread != "":
		err = a.locateThread(ctx, t.Thread, &to.Thread)
	case !slackID.MatchString(t.Channel) || t.Channel != strings.ToUpper(t.Channel):
		to.Thread.Channel, err = a.channelNamed(ctx, t.Channel)
	}
	return to, false, err
}

func (a *App) locateThread(ctx context.Context, ref string, t *chat.Thread) error {
	t.Channel, t.ID, _ = strings.Cut(strings.Replace(ref, ":", "/", 1), "/")
	if channel, id, ok := a.ParseLink(ref); ok {
		t.Channel, t.ID = channel, string(id)
		if link, err := url.Parse(ref); err == nil && link.Query().Has("thread_ts") {
			t.ID = link.Query().Get("thread_ts")
		}
	}
	if !slackID.MatchString(t.Channel) || !timestamp.MatchString(t.ID) {
		return surface.Refusal(`give a thread as a message's link, or as "CHANNEL/TS"`)
	}
	query := url.Values{"channel": {t.Channel}, "ts": {t.ID}}
	found, err := a.read(ctx, "conversations.replies", query, once, func([]*message) bool { return false })
	if len(found) > 0 && timestamp.MatchString(found[0].ThreadTS) {
		t.ID = found[0].ThreadTS
	}
	return err
}

func (a *App) channelNamed(ctx context.Context, name string) (id string, err error) {
	all, err := a.memberships(ctx, once)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(all, func(c slackapi.Channel) bool {
		return c.ID == name || strings.EqualFold(c.Name, strings.TrimPrefix(name, "#"))
	})
	if i < 0 {
		return "", surface.Refusal("the app is not in " + name + "; invite it there")
	}
	return all[i].ID, nil
}

// membershipsIn lists the conversations that the app is in, in one of its workspaces.
func (a *App) membershipsIn(ctx context.Context, team string, try retrier) (all []slackapi.Channel, _ error) {
	query := slackapi.GetConversationsForUserParameters{
		Types: []string{"public_channel", "private_channel", "mpim", "im"}, Limit: pageSize, ExcludeArchived: true,
		TeamID: team,
	}
	readPage := func() error {
		page, next, err := a.api.GetConversationsForUserContext(ctx, &query)
		if err != nil {
			return fault("users.conversations", err)
		}
		all = append(all, page...)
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
