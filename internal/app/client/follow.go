package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// Watcher hears of a conversation's events.
type Watcher struct {
	// Event returns false to end the stream.
	Event func(event.Event) bool
	// Connected is called with nil when a stream opens, and with the cause when a stream is lost. It may be nil.
	Connected func(lost error)
}

// Events reads a stream from after the given event. It returns nil only if the watcher ended it.
func (c *Client) Events(ctx context.Context, id chat.ConversationID, after int64, w Watcher) error {
	for {
		var busy time.Duration
		err := c.readEvents(ctx, id, after, Watcher{Connected: w.Connected, Event: func(e event.Event) bool {
			began := time.Now()
			more := w.Event(e)
			busy += time.Since(began)
			after = e.Seq
			return more
		}})
		// The server hangs up on a reader that is slow, as one is whose output goes to a pager.
		if !IsTemporary(err) || busy < resource.WriteTimeout/2 || ctx.Err() != nil {
			return err
		}
	}
}

func (c *Client) readEvents(ctx context.Context, id chat.ConversationID, after int64, w Watcher) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A connection that died without a word would be waited on for ever.
	silence := time.AfterFunc(3*resource.Heartbeat, cancel)
	defer silence.Stop()
	body, err := c.open(ctx, request{path: conversationPath(id) + "/events", after: after})
	if err != nil {
		return err
	}
	defer body.Close()
	if w.Connected != nil {
		w.Connected(nil)
	}
	line := &io.LimitedReader{R: body}
	lines := bufio.NewReader(line)
	for {
		line.N = c.limit
		text, err := lines.ReadBytes('\n')
		if err != nil && line.N == 0 {
			return errLong
		}
		if err != nil {
			return fmt.Errorf("lost the server: %w", err)
		}
		if data, ok := bytes.CutPrefix(text, []byte("data: ")); ok {
			silence.Stop()
			var e event.Event
			if err := json.Unmarshal(data, &e); err != nil || !w.Event(e) {
				return err
			}
		}
		silence.Reset(3 * resource.Heartbeat)
	}
}

// Follow is Events, and connects again through every temporary failure, with no gap and no repeat.
func (c *Client) Follow(ctx context.Context, id chat.ConversationID, after int64, w Watcher) error {
	return Retry(ctx, w.Connected, func() error {
		return c.Events(ctx, id, after, Watcher{Connected: w.Connected, Event: func(e event.Event) bool {
			after = e.Seq
			return w.Event(e)
		}})
	})
}

// awayFor is how long Stay waits for a remote server to come back.
const awayFor = time.Minute

// Stay is Events for a command that must end. It connects again to a remote server, since networks and proxies drop
// connections, but only for a while. A local server whose stream ends has stopped.
func (c *Client) Stay(ctx context.Context, id chat.ConversationID, after int64, each func(event.Event) bool) error {
	if c.token == "" {
		return c.Events(ctx, id, after, Watcher{Event: each})
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var cause error
	var away *time.Timer
	err := c.Follow(ctx, id, after, Watcher{Event: each, Connected: func(lost error) {
		switch {
		case lost != nil && cause == nil:
			away = time.AfterFunc(awayFor, giveUp)
		case lost == nil && cause != nil:
			away.Stop()
		}
		cause = lost
	}})
	if cause != nil && ctx.Err() != nil {
		return cause
	}
	return err
}

// Retry repeats a request, which must be safe to repeat, through every temporary failure. failed is told of each.
func Retry(ctx context.Context, failed func(error), try func() error) error {
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		err := try()
		if !IsTemporary(err) || ctx.Err() != nil {
			return err
		}
		failed(err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}
