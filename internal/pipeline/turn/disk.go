package turn

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/async"
	"parley/internal/store"
	"parley/internal/workspace"
)

// maxNamedFiles is how many removed files a notice names.
const maxNamedFiles = 5

// diskStopped is closed when the disk guard stops the worker. It is nil while there is no worker.
func (c *conversation) diskStopped() <-chan struct{} {
	return c.workspace.Overran()
}

// takeOverrun closes a worker that the disk guard has stopped, and returns why it was stopped, once.
func (c *conversation) takeOverrun() *workspace.Overrun {
	if async.IsClosed(c.diskStopped()) {
		c.dismiss()
	}
	overrun := c.overrun
	c.overrun = nil
	return overrun
}

// overrunCause completes a sentence that ends in "because".
func overrunCause(o *workspace.Overrun) string {
	if o.FilledDisk {
		return "it was filling the server's disk"
	}
	return fmt.Sprintf("its files take %s, and the agent's max_disk is %s", size(o.Used), size(o.Limit))
}

// overrunAdvice says what became of the files, and what to do next.
func overrunAdvice(o *workspace.Overrun) string {
	if !o.FilledDisk {
		return "The files stay. Ask the agent to remove some, or ask the owner to raise max_disk."
	}
	if len(o.Removed) == 0 {
		return "No file was removed."
	}
	var names []string
	for _, f := range o.Removed[:min(len(o.Removed), maxNamedFiles)] {
		names = append(names, fmt.Sprintf("%s (%s)", chat.ClipStart(chat.Visible(f.Path), 100), size(f.Bytes)))
	}
	if more := len(o.Removed) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return "To make room, the largest files that the turn wrote were removed: " + strings.Join(names, ", ") +
		". Its other changes stay, and !undo returns to before it."
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// explainOverrun gives a turn whose sandbox was stopped by the disk guard its true ending.
func (t *turn) explainOverrun(how ending) ending {
	overrun := t.takeOverrun()
	if overrun == nil {
		return how
	}
	advice := t.journal.Masker().Mask(overrunAdvice(overrun))
	if how == endAnswered {
		t.journal.Queue(event.Notice{Text: "The sandbox was stopped because " + overrunCause(overrun) + ". " + advice})
		return how
	}
	t.journal.Queue(event.Notice{Text: advice})
	return failed("This turn was stopped because " + overrunCause(overrun) + ".")
}

// tellOverrun tells the thread of a sandbox that the disk guard stopped between turns.
func (c *conversation) tellOverrun(ctx context.Context) error {
	if c.running != nil {
		return nil
	}
	overrun := c.takeOverrun()
	if overrun == nil {
		return nil
	}
	c.rest()
	last, err := c.Store.LastTurns(ctx, c.row.ID, 1)
	if err != nil || len(last) == 0 {
		return err
	}
	asked, err := c.Store.TurnMessage(ctx, last[0].ID)
	if err != nil {
		return err
	}
	text := c.Masker.Mask("A program that the last turn left running was stopped because " + overrunCause(overrun) + ". " +
		overrunAdvice(overrun))
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if _, err := tx.Append(ctx, "", event.Reply{Text: text}); err != nil {
			return err
		}
		return c.Outbox.Notice(ctx, tx.Tx, c.row.App, asked.V, text)
	})
}
