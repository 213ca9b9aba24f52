package teams

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// catchUpPages bounds what a catch-up reads of a channel, and of a thread.
const catchUpPages = 100

// backlog is a channel or a group chat to catch up on.
type backlog struct {
	chat.Address
	place chat.Place
}

// CatchUp implements surface.BacklogReader. Teams lists no teams or chats for a bot, so it reads the known group chats
// and the teams of the known channels. A channel that fails keeps no other from being read.
func (a *App) CatchUp(
	ctx context.Context, since time.Time, known []chat.Thread, receive func(chat.Inbound) error,
) error {
	backlogs, failures := a.backlogs(ctx, known)
	for _, s := range backlogs {
		posts, err := a.missed(ctx, s.Address, since)
		if err != nil {
			failures = append(failures, err)
		}
		for _, m := range posts {
			// Teams delivers no bot's messages.
			if m.Sender.Bot {
				continue
			}
			if !s.place.Private {
				m.Place = s.place
			}
			m.Late = true
			if err := receive(m); err != nil {
				return err
			}
		}
	}
	// What the app may not read is no reason to try again.
	return errors.Join(slices.DeleteFunc(failures, func(err error) bool { return !surface.Classify(err).Temporary() })...)
}

func (a *App) backlogs(ctx context.Context, known []chat.Thread) (all []backlog, failures []error) {
	if a.GraphURL == "" {
		return nil, nil
	}
	listed := map[string]bool{}
	add := func(s backlog) {
		if !listed[s.Thread.Channel] {
			listed[s.Thread.Channel] = true
			all = append(all, s)
		}
	}
	for _, t := range known {
		if listed[t.Channel] || isDM(t) {
			continue
		}
		in := chat.Address{Thread: t}
		if t.ID != mainLine {
			channels, err := a.channelsBeside(ctx, in)
			if err != nil {
				failures = append(failures, err)
			}
			for _, s := range channels {
				add(s)
			}
		}
		add(backlog{Address: in, place: chat.Place{Private: true}})
	}
	return all, failures
}

// channelsBeside lists the standard channels of a channel's team. The app need not be in those of other types.
func (a *App) channelsBeside(ctx context.Context, in chat.Address) (all []backlog, _ error) {
	t, err := a.teamOf(ctx, in)
	if err != nil {
		return nil, err
	}
	r := a.routeTo(in)
	r.team = t.id
	path := "/teams/" + url.PathEscape(t.id) + "/conversations"
	found, err := a.connector(ctx, r, "list a team's channels", http.MethodGet, path, nil)
	for _, channel := range found.Get("conversations").Array() {
		kind := channel.Get("type").Str
		place := placeOf(channel.Get("name").Str, kind)
		if kind == "" || !place.Private {
			all = append(all, backlog{Address: a.addressOf(r, channel.Get("id").Str, ""), place: place})
		}
	}
	return all, err
}

// missed gives all the posts of a channel or a chat from after a time, oldest first.
func (a *App) missed(ctx context.Context, in chat.Address, since time.Time) ([]chat.Inbound, error) {
	r, err := a.archiveOf(ctx, in)
	if err != nil {
		return nil, err
	}
	r.patient = true
	query := "&$expand=replies"
	if r.isChat() {
		query = newestFirst
	}
	roots, err := r.list(ctx, r.path+"/messages", query, catchUpPages, reaches(since))
	if err != nil {
		return nil, err
	}
	messages := slices.Clone(roots)
	for _, root := range roots {
		replies, err := r.repliesTo(ctx, root, since)
		if err != nil {
			return nil, err
		}
		messages = append(messages, replies...)
	}
	return r.posts(messages, since), nil
}

// repliesTo gives the replies that came with a root, unless those are not all of them.
func (r archive) repliesTo(ctx context.Context, root gjson.Result, since time.Time) ([]gjson.Result, error) {
	if !root.Get(`replies\@odata\.nextLink`).Exists() {
		return root.Get("replies").Array(), nil
	}
	return r.list(ctx, r.pathOf("", root.Get("id").Str)+"/replies", "", catchUpPages, reaches(since))
}
