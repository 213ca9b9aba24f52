package slack

import (
	"context"
	"slices"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/chat"
	"parley/internal/surface"
)

// catchUp is one pass over the conversations that the app is in. Slack has no call that replays events.
type catchUp struct {
	*App
	self  identity
	since time.Time
	known []chat.Thread
	// try repeats a call through rate limits and outages.
	try func(func() error) error
}

// CatchUp implements surface.Catcher.
func (a *App) CatchUp(ctx context.Context, since time.Time, known []chat.Thread, receive func(chat.Inbound) error) (err error) {
	c := catchUp{App: a, since: since, known: known, try: func(call func() error) error {
		_, err := surface.Retry(ctx, func() (struct{}, error) { return struct{}{}, call() })
		return err
	}}
	if c.self, err = a.identity(ctx); err != nil {
		return err
	}
	channels, err := c.memberships(ctx)
	if err != nil {
		return err
	}
	for _, channel := range channels {
		entries, err := c.missedIn(ctx, channel.ID)
		if err != nil {
			return err
		}
		for _, m := range c.self.posts(entries, channel.ID, since) {
			m.Direct, m.Late = channel.IsIM, true
			if err := receive(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// memberships lists the channels, those with the most recent conversations first.
func (c catchUp) memberships(ctx context.Context) (all []slackapi.Channel, _ error) {
	query := slackapi.GetConversationsForUserParameters{
		Types: []string{"public_channel", "private_channel", "mpim", "im"}, Limit: pageSize, ExcludeArchived: true,
	}
	for more := true; more; more = query.Cursor != "" {
		err := c.try(func() error {
			page, next, err := c.api.GetConversationsForUserContext(ctx, &query)
			if err == nil {
				all, query.Cursor = append(all, page...), next
			}
			return fault("users.conversations", err)
		})
		if err != nil {
			return nil, err
		}
	}
	rank := func(channel slackapi.Channel) int {
		if i := slices.IndexFunc(c.known, func(t chat.Thread) bool { return t.Channel == channel.ID }); i >= 0 {
			return i
		}
		return len(c.known)
	}
	slices.SortStableFunc(all, func(a, b slackapi.Channel) int { return rank(a) - rank(b) })
	return all, nil
}

// missedIn returns a channel's recent entries, with the replies of each thread that may have new ones.
func (c catchUp) missedIn(ctx context.Context, channel string) ([]slackapi.Message, error) {
	entries, err := c.recent(ctx, channel)
	if err != nil {
		return nil, unlessRefused(err)
	}
	var threads []string
	quiet := map[string]bool{}
	for _, m := range entries {
		if m.LatestReply != "" && !timeOf(m.LatestReply).After(c.since) {
			quiet[m.Timestamp] = true
		} else if m.ReplyCount > 0 {
			threads = append(threads, m.Timestamp)
		}
	}
	for _, t := range c.known {
		if t.Channel == channel && !quiet[t.ID] && !slices.Contains(threads, t.ID) {
			threads = append(threads, t.ID)
		}
	}
	for _, thread := range threads {
		replies, err := c.replies(ctx, chat.Thread{Channel: channel, ID: thread}, c.since, c.try)
		if unlessRefused(err) != nil {
			return nil, err
		}
		entries = append(entries, replies...)
	}
	return entries, nil
}

// recent reads a channel back to the start of the gap and on to the end of that page, since older roots show which have new replies.
func (c catchUp) recent(ctx context.Context, channel string) (all []slackapi.Message, _ error) {
	query := slackapi.GetConversationHistoryParameters{ChannelID: channel, Limit: pageSize}
	for more := true; more; more = query.Cursor != "" && (len(all) == 0 || timeOf(all[len(all)-1].Timestamp).After(c.since)) {
		err := c.try(func() error {
			page, err := c.api.GetConversationHistoryContext(ctx, &query)
			if err == nil {
				all, query.Cursor = append(all, page.Messages...), page.ResponseMetaData.NextCursor
			}
			return fault("conversations.history", err)
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// unlessRefused passes over a channel or a thread that is gone.
func unlessRefused(err error) error {
	if err != nil && slices.Contains([]surface.Fault{surface.Refused, surface.Gone}, surface.Classify(err).Fault) {
		return nil
	}
	return err
}
