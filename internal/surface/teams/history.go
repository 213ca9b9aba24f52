package teams

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// historyPages bounds what is read of a thread, and of a channel.
const historyPages = 10

// newestFirst sorts a chat by when its messages were sent. A channel cannot be sorted.
const newestFirst = "&$orderby=createdDateTime%20desc"

// History implements surface.HistoryReader. An address with no thread's id gives the channel's top-level posts.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) ([]chat.Inbound, error) {
	if isDM(in.Thread) {
		// Graph cannot read it, and each of its messages is for the agent.
		return nil, nil
	}
	r, err := a.archiveOf(ctx, in)
	if err != nil {
		return nil, err
	}
	messages, err := r.thread(ctx, in.Thread.ID, after)
	return r.posts(r.seenByAll(messages), after), err
}

// seenByAll leaves out what a chat hides from someone who joined it later. Only the notice of their joining says so,
// which is why a chat is always read from its newest message.
func (r archive) seenByAll(messages []gjson.Result) []gjson.Result {
	if !r.isChat() {
		return messages
	}
	var start time.Time
	for _, m := range messages {
		if from := m.Get("eventDetail.visibleHistoryStartDateTime").Time(); from.After(start) {
			start = from
		}
	}
	return slices.DeleteFunc(slices.Clone(messages), func(m gjson.Result) bool {
		return m.Get("createdDateTime").Time().Before(start)
	})
}

// thread gives at least the messages of a thread from after a time.
func (r archive) thread(ctx context.Context, root string, after time.Time) ([]gjson.Result, error) {
	switch {
	case r.isChat():
		return r.list(ctx, r.path+"/messages", newestFirst, historyPages, reaches(after))
	case root == "":
		// A post's own time says nothing of its place in the list, so one page is all that is read.
		return r.list(ctx, r.path+"/messages", "", 1, reaches(after))
	}
	replies, err := r.list(ctx, r.pathOf("", root)+"/replies", "", historyPages, reaches(after))
	if began := postedAt(root); err != nil || !began.IsZero() && began.Before(after) {
		return replies, err
	}
	first, err := r.message(ctx, "", root)
	return append(replies, first), err
}

// Recent implements surface.ChannelReader.
func (a *App) Recent(ctx context.Context, around chat.Address, before time.Time, limit int) ([]chat.Inbound, error) {
	r, err := a.archiveOf(ctx, around)
	if err != nil {
		return nil, err
	}
	return r.recent(ctx, before, limit)
}

func (r archive) recent(ctx context.Context, before time.Time, limit int) ([]chat.Inbound, error) {
	earlier := func(read []gjson.Result) []chat.Inbound {
		return slices.DeleteFunc(r.posts(read, time.Time{}), func(m chat.Inbound) bool { return !m.SentAt.Before(before) })
	}
	// An old thread with a new reply comes early in a channel's list, so a page more than is needed is read.
	query, wanted := "", limit+pageSize
	if r.isChat() {
		query, wanted = newestFirst, limit
	}
	enough := func(read []gjson.Result) bool { return len(earlier(read)) >= wanted }
	read, err := r.list(ctx, r.path+"/messages", query, historyPages, enough)
	posts := earlier(r.seenByAll(read))
	return posts[max(len(posts)-limit, 0):], err
}

// clockSkew is how far Teams' clock may be behind ours.
const clockSkew = time.Minute

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, since time.Time) (chat.MessageID, error) {
	r, err := a.archiveOf(ctx, in)
	if err != nil {
		return "", err
	}
	messages, err := r.thread(ctx, in.Thread.ID, since.Add(-clockSkew))
	if err != nil {
		return "", err
	}
	tag := tagOf(key)
	for _, m := range messages {
		tagged := strings.Contains(m.Get("attachments.0.content").Str, `"`+tag+`"`)
		if tag != "" && tagged && identityOf(m.Get("from")).ID == a.self() {
			id := chat.MessageID(m.Get("id").Str)
			a.rememberPost(in.Thread, id, tag)
			return id, nil
		}
	}
	return "", nil
}
