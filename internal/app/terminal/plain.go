package terminal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/lib/async"
)

// plain is the display for a pipe.
type plain struct {
	out, notes io.Writer
	away       bool
	changed    chan struct{}
}

func (p *plain) print(l line) {
	if l.kind == heading {
		l.text += ":"
	}
	fmt.Fprintln(p.out, l.text)
}

func (p *plain) update(s status) {
	switch {
	case s.away && !p.away:
		fmt.Fprintln(p.notes, "· lost the server; trying again")
	case !s.away && p.away:
		fmt.Fprintln(p.notes, "· connected again")
	}
	p.away = s.away
	async.Notify(p.changed)
}

// Pipe sends each line of in, and ends once those are answered. If in has none, it follows until ctx ends.
func (c *Chat) Pipe(ctx context.Context, in io.Reader, out, notes io.Writer) error {
	c.prepare()
	p := &plain{out: out, notes: notes, changed: make(chan struct{}, 1)}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 2)
	go func() { ended <- c.follow(ctx, p) }()
	go func() { ended <- c.sendLines(ctx, p, in) }()
	return <-ended
}

func (c *Chat) sendLines(ctx context.Context, p *plain, in io.Reader) error {
	var sent []chat.MessageID
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, resource.MaxText)
	for lines.Scan() {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		id, err := c.send(ctx, p, lines.Text())
		if err != nil {
			return err
		}
		sent = append(sent, id)
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read a line of up to %d KiB: %w", resource.MaxText>>10, err)
	}
	for {
		answered := len(sent) > 0 && c.allSettled(sent)
		if answered || ctx.Err() != nil {
			return nil
		}
		select {
		case <-p.changed:
		case <-ctx.Done():
		}
	}
}

// allSettled reports whether each of the messages has had its outcome.
func (c *Chat) allSettled(messages []chat.MessageID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !slices.ContainsFunc(messages, func(id chat.MessageID) bool { return !c.script.isAnswered(id) })
}
