package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/surface"
)

// An id holds the milliseconds since epoch, above timeShift other bits.
const epoch, timeShift = 1420070400000, 22

// firstAt is below the id of every message from that time on.
func firstAt(t time.Time) int64 { return max(t.UnixMilli()-epoch, 0) << timeShift }

const pageSize, maxPages = 100, 10

// since reads a channel back to a time, oldest first. A channel that is gone or hidden has nothing.
func (a *App) since(ctx context.Context, channel string, after time.Time) (all []gjson.Result, _ error) {
	before := ""
	for range maxPages {
		path := fmt.Sprintf("/channels/%s/messages?limit=%d%s", channel, pageSize, before)
		r, err := a.call(ctx, http.MethodGet, path, nil)
		if goneOrHidden(r) {
			break
		}
		if err != nil {
			return nil, err
		}
		newer := slices.DeleteFunc(r.Array(), func(d gjson.Result) bool { return !d.Get("timestamp").Time().After(after) })
		all = append(all, newer...)
		if len(newer) < pageSize {
			break
		}
		before = "&before=" + all[len(all)-1].Get("id").Str
	}
	slices.Reverse(all)
	return all, nil
}

// target is the channel that a thread's messages are in.
func target(to chat.Address) string { return cmp.Or(to.Via, idOf(to.Thread), to.Thread.Channel) }

// History implements surface.HistoryReader.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) ([]chat.Inbound, error) {
	if isReplyChain(in) {
		return a.replyChain(ctx, in, after)
	}
	entries, err := a.since(ctx, target(in), after)
	if err != nil {
		return nil, err
	}
	if isInThread(in) {
		root, err := a.rootInChannel(ctx, in.Thread)
		if err != nil && surface.Classify(err).Temporary() {
			return nil, err
		}
		if root.Get("timestamp").Time().After(after) {
			entries = slices.Insert(entries, 0, root)
		}
	}
	return a.posts(ctx, entries)
}

// replyChain picks a conversation that has no thread out of its channel.
func (a *App) replyChain(ctx context.Context, in chat.Address, after time.Time) ([]chat.Inbound, error) {
	root, err := a.rootInChannel(ctx, in.Thread)
	if err != nil {
		return nil, err
	}
	beforeRoot := root.Get("timestamp").Time().Add(-time.Second)
	if after.Before(beforeRoot) {
		after = beforeRoot
	}
	entries, err := a.since(ctx, in.Via, after)
	if err != nil {
		return nil, err
	}
	self, err := a.self(ctx)
	if err != nil {
		return nil, err
	}
	return a.posts(ctx, slices.DeleteFunc(entries, func(d gjson.Result) bool {
		return cmp.Or(chainRoot(self, d, d.Get("referenced_message")), d.Get("id").Str) != idOf(in.Thread)
	}))
}

// posts reads messages, and leaves out Discord's notices.
func (a *App) posts(ctx context.Context, entries []gjson.Result) (all []chat.Inbound, err error) {
	for _, d := range entries {
		var m chat.Inbound
		// A message that causes a panic is left out, so that the others are still read.
		panics.Log(a.env.Log, func() { m, err = a.read(ctx, d) })
		if err != nil {
			return nil, err
		}
		if m.Kind == chat.Post {
			all = append(all, m)
		}
	}
	return all, nil
}

// CatchUp implements surface.BacklogReader.
// It reads the listed servers' channels and open threads that have news, and the known DMs.
func (a *App) CatchUp(
	ctx context.Context, since time.Time, known []chat.Thread, receive func(chat.Inbound) error,
) error {
	channels, err := a.activeSince(ctx, since)
	if err != nil {
		return err
	}
	for _, t := range known {
		if t.ID == mainLine {
			channels = append(channels, t.Channel)
		}
	}
	for _, channel := range channels {
		missed, err := surface.Retry(ctx, func() ([]chat.Inbound, error) {
			return a.History(ctx, chat.Address{Via: channel}, since)
		})
		if err != nil && surface.Classify(err).Final() {
			// One channel that cannot be read must not hold up the others.
			continue
		}
		if err != nil {
			return err
		}
		for _, m := range missed {
			m.Late = true
			if err := receive(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// activeSince lists the listed servers' channels and open threads that have had a message since a time.
func (a *App) activeSince(ctx context.Context, since time.Time) (channels []string, _ error) {
	for _, guild := range a.Guilds {
		for _, path := range []string{"/channels", "/threads/active"} {
			r, err := surface.Retry(ctx, func() (surface.Reply, error) {
				return a.call(ctx, http.MethodGet, "/guilds/"+guild+path, nil)
			})
			if err != nil && surface.Classify(err).Temporary() {
				return nil, err
			}
			for _, c := range r.Get("[threads,@this].0").Array() {
				if !isForum(c) && c.Get("last_message_id").Int() >= firstAt(since) {
					channels = append(channels, c.Get("id").Str)
				}
			}
		}
	}
	return channels, nil
}
