// Package terminal is `parley connect`: a chat that replays a conversation, follows it, and sends to it.
package terminal

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"unicode"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// Printable keeps people's and models' text from acting as commands to a terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s)
}

// Chat is one conversation, or an agent with which the first message begins one.
type Chat struct {
	Client *client.Client
	Agent  string
	ID     chat.ConversationID
	// WatchOnly, if set, says why nothing can be sent.
	WatchOnly string

	// begun is closed once ID is set.
	begun  chan struct{}
	mu     sync.Mutex
	script script
}

// display shows a chat. Its methods are called by one goroutine at a time.
type display interface {
	print(l line)
	// update gives what is not finished yet.
	update(s status)
}

func (c *Chat) prepare() {
	c.begun = make(chan struct{})
	c.script = script{
		agent: c.Agent, settled: map[chat.MessageID]bool{}, continued: map[chat.MessageID]chat.MessageID{},
	}
	if c.ID != "" {
		close(c.begun)
	}
}

// change alters the script, and shows the result.
func (c *Chat) change(d display, f func(*script)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f(&c.script)
	for _, l := range c.script.take() {
		d.print(l)
	}
	d.update(c.script.status)
}

// follow returns when ctx ends, or the server refuses to go on.
func (c *Chat) follow(ctx context.Context, d display) error {
	select {
	case <-c.begun:
	case <-ctx.Done():
		return nil
	}
	err := c.Client.Follow(ctx, c.ID, 0, client.Watcher{
		Event: func(e event.Event) bool {
			c.change(d, func(s *script) { s.add(e) })
			return true
		},
		Connected: func(lost error) { c.change(d, func(s *script) { s.away = lost != nil }) },
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// send returns once the message is stored, or refused. One goroutine at a time may call it.
func (c *Chat) send(ctx context.Context, d display, text string) (chat.MessageID, error) {
	key := rand.Text()
	showAway := func(error) { c.change(d, func(s *script) { s.away = true }) }
	var receipt resource.Receipt
	err := client.Retry(ctx, showAway, func() (err error) {
		if c.ID == "" {
			receipt, err = c.Client.Start(ctx, key, resource.Start{Agent: c.Agent, Text: text})
		} else {
			receipt, err = c.Client.Send(ctx, c.ID, key, resource.Message{Text: text})
		}
		return err
	})
	if err != nil {
		return "", err
	}
	if c.ID == "" {
		c.change(d, func(s *script) { s.note("conversation " + string(receipt.ID)) })
		c.ID = receipt.ID
		close(c.begun)
	}
	c.change(d, func(s *script) { s.sent(receipt.Message, text) })
	return receipt.Message, nil
}
