package slack

import (
	"context"
	"net/url"
	"slices"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// catchUp is one pass over the conversations that the app is in. Slack has no call that replays events.
type catchUp struct {
	*App
	self  identity
	since time.Time
	known []chat.Thread
	try   retrier
}

// CatchUp implements surface.BacklogReader.
func (a *App) CatchUp(
	ctx context.Context, since time.Time, known []chat.Thread, receive func(chat.Inbound) error,
) error {
	self, err := a.identity(ctx)
	if err != nil {
		return err
	}
	throughRateLimits := func(call func() error) error {
		return surface.Repeat(ctx, func(e *surface.Error) bool { return e.Fault == surface.Throttled }, call)
	}
	c := catchUp{App: a, self: self, since: since, known: known, try: throughRateLimits}
	channels, err := c.channels(ctx)
	if err != nil {
		return err
	}
	c.known, err = a.catchUpMoves(ctx, known, channels)
	if err != nil {
		return err
	}
	// A channel that cannot be read does not hold up the others.
	var firstFailure error
	for _, channel := range channels {
		entries, err := c.missedIn(ctx, channel.ID)
		if firstFailure == nil {
			firstFailure = err
		}
		for _, m := range c.self.posts(entries, channel.ID, since) {
			m.Direct = channel.IsIM
			m.Late = true
			if err := receive(m); err != nil {
				return err
			}
		}
	}
	return firstFailure
}

// channels lists the memberships, those with the most recent conversations first.
func (c catchUp) channels(ctx context.Context) ([]slackapi.Channel, error) {
	all, err := c.memberships(ctx, c.try)
	rank := func(channel slackapi.Channel) int {
		if i := slices.IndexFunc(c.known, func(t chat.Thread) bool { return t.Channel == channel.ID }); i >= 0 {
			return i
		}
		return len(c.known)
	}
	slices.SortStableFunc(all, func(a, b slackapi.Channel) int { return rank(a) - rank(b) })
	return all, err
}

// missedIn returns a channel's recent entries, with the replies of each thread that may have new ones.
func (c catchUp) missedIn(ctx context.Context, channel string) ([]*message, error) {
	entries, err := c.recent(ctx, channel)
	if err != nil {
		return nil, unlessRefused(err)
	}
	var threads []string
	quiet := map[string]bool{}
	for _, m := range entries {
		if m.LatestReply != "" && !timeOf(m.LatestReply).After(c.since) {
			quiet[m.TS] = true
		} else if m.ReplyCount > 0 {
			threads = append(threads, m.TS)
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

// recent reads a channel back to the start of the gap and on to the end of that page,
// since older roots show which threads have new replies.
func (c catchUp) recent(ctx context.Context, channel string) ([]*message, error) {
	return c.read(ctx, "conversations.history", url.Values{"channel": {channel}}, c.try, func(all []*message) bool {
		return len(all) == 0 || timeOf(all[len(all)-1].TS).After(c.since)
	})
}

// unlessRefused passes over a channel or a thread that is gone.
func unlessRefused(err error) error {
	if err != nil && surface.Classify(err).Final() {
		return nil
	}
	return err
}
