package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	// pageSize is the most that Slack advises.
	pageSize = 200
	// skew allows for a clock that differs from Slack's.
	skew = 5 * time.Minute
)

// page is part of a history.
type page struct {
	slackapi.SlackResponse
	Messages []*message `json:"messages"`
}

// retrier makes a call, and decides whether to repeat it.
type retrier func(call func() error) error

// once is the retrier that repeats nothing.
func once(call func() error) error { return call() }

// read pages through a history while more reports true, fetching each page through try.
// It does not use the library's types, which reject a whole page for one block that they do not know.
func (a *App) read(
	ctx context.Context, method string, query url.Values, try retrier, more func([]*message) bool,
) (all []*message, _ error) {
	query.Set("limit", strconv.Itoa(pageSize))
	for {
		var p page
		readPage := func() error {
			p = page{}
			return fault(method, a.call(ctx, method, query, &p))
		}
		if err := try(readPage); err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(p.Messages, func(m *message) bool { return m == nil })...)
		cursor := p.ResponseMetadata.Cursor
		if cursor == "" || !more(all) {
			return all, nil
		}
		query.Set("cursor", cursor)
	}
}

// call reads a response into a type of the adapter's own.
func (a *App) call(ctx context.Context, method string, query url.Values, into interface{ Err() error }) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.APIURL+method, strings.NewReader(query.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+a.BotToken)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := a.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusTooManyRequests {
		return &slackapi.RateLimitedError{RetryAfter: surface.Pause(resp.Header)}
	}
	if resp.StatusCode != http.StatusOK {
		return slackapi.StatusCodeError{Code: resp.StatusCode, Status: resp.Status}
	}
	err = json.NewDecoder(resp.Body).Decode(into)
	// A field of a new shape is left empty.
	if _, misfit := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !misfit {
		return err
	}
	return into.Err()
}

// replies returns a thread's root and its replies after a time. With no thread's id it returns the channel's roots.
func (a *App) replies(ctx context.Context, t chat.Thread, after time.Time, try retrier) ([]*message, error) {
	method := "conversations.history"
	query := url.Values{"channel": {t.Channel}, "include_all_metadata": {"true"}}
	if t.ID != "" {
		method = "conversations.replies"
		query.Set("ts", t.ID)
	}
	if !after.IsZero() {
		query.Set("oldest", stamp(after))
	}
	return a.read(ctx, method, query, try, func([]*message) bool { return true })
}

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, since time.Time) (chat.MessageID, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return "", err
	}
	all, err := a.replies(ctx, in.Thread, since.Add(-skew), once)
	if isThreadGone(err) {
		return "", a.findStray(ctx, in, key, since)
	}
	if err != nil {
		return "", err
	}
	for _, m := range all {
		inMetadata := m.Metadata.Type == postEvent && m.Metadata.Payload.Key == key
		onCard := bytes.Contains(m.Blocks, []byte(`"`+cardID(key)+`"`))
		// Anyone can read a key and post it again.
		if (inMetadata || onCard) && self.wrote(m) {
			return chat.MessageID(m.TS), nil
		}
	}
	return "", nil
}

// History implements surface.HistoryReader.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) ([]chat.Inbound, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return nil, err
	}
	all, err := a.replies(ctx, in.Thread, after, once)
	if err != nil {
		return nil, err
	}
	return a.shown(ctx, self, all, in.Thread.Channel, after), nil
}

// maxScanned bounds the entries that are read for a channel's recent posts, or of a linked thread.
const maxScanned = 1000

// Recent implements surface.ChannelReader.
func (a *App) Recent(ctx context.Context, around chat.Address, before time.Time, limit int) ([]chat.Inbound, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return nil, err
	}
	channel := around.Thread.Channel
	query := url.Values{"channel": {channel}}
	if !before.IsZero() {
		query.Set("latest", stamp(before))
	}
	notices := func(m *message) bool { return kind(m) != chat.Post }
	entries, err := a.read(ctx, "conversations.history", query, once, func(all []*message) bool {
		return len(all) < maxScanned && len(slices.DeleteFunc(slices.Clone(all), notices)) < limit
	})
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, notices)
	return a.shown(ctx, self, entries[:min(max(limit, 0), len(entries))], channel, time.Time{}), nil
}

// shown decodes a history as people see it: with its previews, its reactions, and a notice that a thread hangs from.
func (a *App) shown(
	ctx context.Context, self identity, entries []*message, channel string, after time.Time,
) (all []chat.Inbound) {
	clearing := a.newClearing()
	slices.SortFunc(entries, func(a, b *message) int { return timeOf(a.TS).Compare(timeOf(b.TS)) })
	entries = slices.CompactFunc(entries, func(a, b *message) bool { return a.TS == b.TS })
	// The newest posts come first to the look-ups.
	for _, m := range slices.Backward(entries) {
		m.Channel = channel
		if slices.Contains(emptySubtypes, m.Subtype) || !timeOf(m.TS).After(after) {
			continue
		}
		in, err := self.entry(m)
		if err == nil && clearing.clear(ctx, in, m) != nil {
			in, err = self.entry(m)
		}
		if err == nil {
			clearing.describeStubs(ctx, &in)
			all = append(all, in)
		}
	}
	slices.Reverse(all)
	return all
}

// emptySubtypes are those of roots that stand for nothing that anyone said.
var emptySubtypes = []string{"tombstone", "assistant_app_thread"}

// entry decodes one entry of a history.
func (me identity) entry(m *message) (chat.Inbound, error) {
	post := *m
	post.Subtype = ""
	in, err := me.inbound(&post)
	in.Kind = kind(m)
	switch m.Subtype {
	case "ekm_access_denied":
		in.Text = ""
		in.Omitted = []chat.Omission{{What: "a message", Why: "the workspace has revoked its key"}}
	case "huddle_thread":
		in.Omitted = []chat.Omission{{What: "a huddle", Why: "Slack does not let apps listen"}}
	}
	var reactions []string
	for _, r := range m.Reactions {
		reactions = append(reactions, fmt.Sprintf(":%s: %d", r.Name, r.Count))
	}
	if len(reactions) > 0 {
		in.Text = joinSome([]string{in.Text, "(Reactions: " + strings.Join(reactions, ", ") + ")"}, "\n\n")
	}
	return in, err
}

// posts decodes the entries that were posted after a time, as if they had come as events, oldest first and once each.
func (me identity) posts(entries []*message, channel string, after time.Time) (all []chat.Inbound) {
	for _, m := range entries {
		m.Channel = channel
		if in, err := me.inbound(m); err == nil && in.Kind == chat.Post && in.SentAt.After(after) {
			all = append(all, in)
		}
	}
	slices.SortFunc(all, func(a, b chat.Inbound) int { return a.SentAt.Compare(b.SentAt) })
	return slices.CompactFunc(all, func(a, b chat.Inbound) bool { return a.ID == b.ID })
}
