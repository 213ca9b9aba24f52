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

// firstAt is below the id of every message from that time on.
func firstAt(t time.Time) int64 { return max(t.UnixMilli()-1420070400000, 0) << 22 }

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
func target(to chat.Address) string { return cmp.Or(to.Via, to.Thread.ID, to.Thread.Channel) }

// History implements surface.HistoryReader.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) (all []chat.Inbound, _ error) {
	entries, err := a.since(ctx, target(in), after)
	if err != nil {
		return nil, err
	}
	if in.Via == "" && in.Thread.ID != "" {
		root, _ := a.object(ctx, "/channels/"+in.Thread.Channel+"/messages/"+in.Thread.ID)
		if root.Get("timestamp").Time().After(after) {
			entries = slices.Insert(entries, 0, root)
		}
	}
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
			// Some kinds of channel hold only threads.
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
				if c.Get("last_message_id").Int() >= firstAt(since) {
					channels = append(channels, c.Get("id").Str)
				}
			}
		}
	}
	return channels, nil
}
