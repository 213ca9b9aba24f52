package session

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/workspace"
)

// Files opens the working tree for one turn, and tells the thread what has become of its saves.
type Files struct {
	Session *Session
	Memory  *Memory
	Journal *journal.Journal
}

// Open makes the working tree current, and reports whether it is empty.
func (f *Files) Open(ctx context.Context) (empty bool, err error) {
	opened, err := f.Session.workspace.Open(ctx)
	if err != nil {
		return false, fmt.Errorf("%w: %w", ending.Failure(ending.NoTree, err).Ending, err)
	}
	if errors.Is(opened.Unsaved, workspace.ErrNotFetched) && f.Session.Running() {
		f.Journal.Queue(event.Notice{Text: unfetchedNotice(opened.Unsaved)})
	} else if opened.Unsaved != nil {
		f.Journal.Queue(event.Notice{Text: unsavedNotice(opened.Unsaved)})
	}
	return opened.Empty, f.Memory.read(ctx)
}

// reopen tells of a sandbox that was lost since Open. The copy that was opened may lack a turn, or hold a part of one.
func (f *Files) reopen(ctx context.Context) (empty bool, err error) {
	say := "The sandbox was stopped because " + f.Session.takeOverrun(ctx).Lost +
		". This turn carries on from the files as they were last saved."
	if err := f.Journal.Append(ctx, event.Notice{Text: say}); err != nil {
		return false, err
	}
	return f.Open(ctx)
}

func unfetchedNotice(cause error) string {
	const atRisk = "The changes since the last save are only in this conversation's Pod, and are lost if it stops " +
		"before a save has worked."
	switch {
	case errors.Is(cause, workspace.ErrTooBig):
		return "The working tree could not be saved, since its files are too many or too large. " + atRisk +
			" Deleting files helps."
	case errors.Is(cause, workspace.ErrNoRoom):
		return "The working tree could not be saved, since the server's disk has too little room. " + atRisk +
			" Deleting large files helps."
	default:
		return "The working tree could not be saved, and the server's log has the cause. " + atRisk
	}
}

func unsavedNotice(cause error) string {
	switch {
	case errors.Is(cause, workspace.ErrTooBig):
		return fmt.Sprintf("The working tree cannot be saved, since %v. It stays on this server, and !undo does not work.",
			workspace.ErrTooBig)
	case errors.Is(cause, workspace.ErrNoRoom):
		return "The working tree could not be saved after an earlier turn, since the server's disk has too little room " +
			"for its snapshot. It is whole. Deleting large files helps."
	default:
		return "The working tree could not be saved after an earlier turn. It is whole, and the server's log has the cause."
	}
}
