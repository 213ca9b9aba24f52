package session

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/workspace"
	"parley/internal/workspace/disk"
)

// maxNamedFiles is how many removed files a notice names.
const maxNamedFiles = 5

// TakeOverrunNotice is for use between turns. If the worker was lost, or killed for its use of the disk, it returns
// what to tell the thread, once.
func (s *Session) TakeOverrunNotice(ctx context.Context) (notice string, overran bool) {
	overrun := s.takeOverrun(ctx)
	if overrun == nil {
		return "", false
	}
	if overrun.Lost != "" {
		return "The sandbox was stopped because " + overrun.Lost + ". " + overrunAdvice(overrun), true
	}
	return "A program that the last turn left running was stopped because " + overrunCause(overrun) + ". " +
		overrunAdvice(overrun), true
}

// ExplainOverrun gives a turn whose worker was lost, or killed for its use of the disk, its true ending.
func (s *Session) ExplainOverrun(ctx context.Context, how ending.Ending, j *journal.Journal) ending.Ending {
	overrun := s.takeOverrun(ctx)
	if overrun == nil {
		return how
	}
	cause, advice := overrunCause(overrun), j.Masker().Mask(overrunAdvice(overrun))
	if how == ending.Answered {
		j.Queue(event.Notice{Text: "The sandbox was stopped because " + cause + ". " + advice})
		return how
	}
	j.Queue(event.Notice{Text: advice})
	return ending.Failed("This turn was stopped because " + cause + ".")
}

// overrunCause completes a sentence that ends in "because".
func overrunCause(o *workspace.Overrun) string {
	if o.Lost != "" {
		return o.Lost
	}
	if o.FilledDisk {
		return "it was filling the server's disk"
	}
	return fmt.Sprintf("its files take %s, and the agent's max_disk is %s", size(o.Used), size(o.Limit))
}

// overrunAdvice says what became of the files, and what to do next.
func overrunAdvice(o *workspace.Overrun) string {
	if o.Lost != "" {
		return "The next message carries on from the files as they were last saved."
	}
	if !o.FilledDisk {
		return "The files stay. Ask the agent to remove some, or ask the owner to raise max_disk."
	}
	if len(o.Removed) == 0 {
		return "No file was removed."
	}
	var removals []string
	for _, removal := range o.Removed[:min(len(o.Removed), maxNamedFiles)] {
		removals = append(removals, describeRemoval(removal))
	}
	if more := len(o.Removed) - len(removals); more > 0 {
		removals = append(removals, fmt.Sprintf("and %d more", more))
	}
	advice := "To make room, some of what it had just written was removed: " + strings.Join(removals, ", ") +
		". All else stays."
	if o.Undoable {
		advice += " !undo returns to before this turn."
	}
	return advice
}

func describeRemoval(r disk.Removal) string {
	path := chat.ClipStart(chat.Visible(r.Path), 100)
	switch r.Kind {
	case disk.NewFilesInFolder:
		return fmt.Sprintf("the newest %d files in %s (%s)", r.Files, path, size(r.Bytes))
	case disk.EndOfFile:
		return fmt.Sprintf("what it added to the end of %s (%s)", path, size(r.Bytes))
	default:
		return fmt.Sprintf("%s (%s)", path, size(r.Bytes))
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
