package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// maxForumPosts bounds a reading of a forum, where each post costs two calls.
const maxForumPosts = 20

// Recent implements surface.ChannelReader. Of a forum it gives the first message of each post.
func (a *App) Recent(ctx context.Context, around chat.Address, before time.Time, limit int) ([]chat.Inbound, error) {
	channel, err := a.object(ctx, channelPath(around.Thread.Channel))
	if err != nil {
		return nil, err
	}
	if err := a.checkHistory(ctx, channel); err != nil {
		return nil, err
	}
	var entries []gjson.Result
	if isForum(channel) {
		entries, err = a.forumRoots(ctx, channel, before, min(limit, maxForumPosts))
	} else {
		entries, err = a.newest(ctx, around.Thread.Channel, before, limit)
	}
	if err != nil {
		return nil, err
	}
	slices.Reverse(entries)
	return a.posts(ctx, entries)
}

var errHistoryHidden = surface.Refusal("not everyone in this channel has the permission Read Message History")

// checkHistory refuses a channel whose earlier messages are hidden from the bot, or from some who could be asking.
func (a *App) checkHistory(ctx context.Context, channel gjson.Result) error {
	if !channel.Exists() {
		return surface.Refusal("the bot lacks View Channel here")
	}
	guild := channel.Get("guild_id").Str
	if guild == "" {
		return nil
	}
	roles, err := a.object(ctx, rolesPath(guild))
	if err != nil {
		return err
	}
	if (rules{guild: guild, roles: roles, channel: channel}).hidesHistory() {
		return errHistoryHidden
	}
	return nil
}

// newest lists a channel's posts from before a time, newest first.
func (a *App) newest(ctx context.Context, channel string, before time.Time, limit int) (all []gjson.Result, _ error) {
	below := firstAt(before)
	for range maxPages {
		listed, err := a.current(ctx, fmt.Sprintf("/channels/%s/messages?limit=%d&before=%d", channel, pageSize, below))
		if err != nil {
			return nil, err
		}
		page := listed.Array()
		for _, d := range page {
			below = d.Get("id").Int()
			if header(d).Kind == chat.Post && len(all) < limit {
				all = append(all, d)
			}
		}
		if len(all) >= limit || len(page) < pageSize {
			break
		}
	}
	return all, nil
}

// forumRoots lists the first messages of a forum's open and lately archived posts, newest first.
func (a *App) forumRoots(
	ctx context.Context, forum gjson.Result, before time.Time, limit int,
) (roots []gjson.Result, _ error) {
	id := forum.Get("id").Str
	open := "/guilds/" + forum.Get("guild_id").Str + "/threads/active"
	archived := channelPath(id) + "/threads/archived/public"
	var threads []gjson.Result
	for _, path := range []string{open, archived} {
		listed, err := a.current(ctx, path)
		if err != nil {
			return nil, err
		}
		threads = append(threads, listed.Get("threads").Array()...)
	}
	threads = slices.DeleteFunc(threads, func(t gjson.Result) bool {
		return t.Get("parent_id").Str != id || t.Get("id").Int() >= firstAt(before)
	})
	slices.SortFunc(threads, func(a, b gjson.Result) int { return cmp.Compare(b.Get("id").Int(), a.Get("id").Int()) })
	for _, thread := range threads[:min(len(threads), max(limit, 0))] {
		root, err := a.current(ctx, messagePath(thread.Get("id").Str, thread.Get("id").Str))
		if err != nil {
			return nil, err
		}
		if root.Exists() {
			roots = append(roots, root)
		}
	}
	return roots, nil
}
