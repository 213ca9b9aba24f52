package turn

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/workspace"
)

// maxNamedFiles is how many removed files a notice names.
const maxNamedFiles = 5

// TakeOverrunNotice is for use between turns. If the worker was killed for its use of the disk, it returns what to tell
// the thread, once.
func (s *Session) TakeOverrunNotice(ctx context.Context) (notice string, overran bool) {
	overrun := s.takeOverrun(ctx)
	if overrun == nil {
		return "", false
	}
	return "A program that the last turn left running was stopped because " + overrunCause(overrun) + ". " +
		overrunAdvice(overrun), true
}

// explainOverrun gives a turn whose worker was killed for its use of the disk its true ending.
func (r *run) explainOverrun(ctx context.Context, how Ending) Ending {
	overrun := r.session.takeOverrun(ctx)
	if overrun == nil {
		return how
	}
	cause, advice := overrunCause(overrun), r.journal.Masker().Mask(overrunAdvice(overrun))
	if how == answered {
		r.journal.Queue(event.Notice{Text: "The sandbox was stopped because " + cause + ". " + advice})
		return how
	}
	r.journal.Queue(event.Notice{Text: advice})
	return failed("This turn was stopped because " + cause + ".")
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
