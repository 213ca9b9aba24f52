package deliver

import (
	"context"
	"errors"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/changes"
	"parley/internal/surface"
)

// unchangeableWait is how long an answer that can never be edited waits for its summary of changes.
const unchangeableWait = time.Second

// readChanges is for a turn that has ended.
func (a *answer) readChanges(ctx context.Context) (err error) {
	if len(a.sum.Tools) == 0 {
		return nil
	}
	if !a.edits {
		waiting, cancel := context.WithDeadline(ctx, a.sum.EndedAt.Add(unchangeableWait))
		defer cancel()
		_ = changes.Await(waiting, a.store, a.conversation, a.turn) // the answer goes out without them
	}
	a.changes, err = changes.StatOf(ctx, a.store.Queries, a.turn)
	return err
}

// drawChanges adds the summary to an answer's last message: as a link if there is a page for its readers.
func (a *answer) drawChanges(last *chat.View) {
	switch {
	case a.changes.Files == 0:
	case a.changesURL != "":
		last.Buttons = append(last.Buttons, chat.Button{Label: a.changes.String(), URL: a.changesURL})
	default:
		last.Footer = chat.Clip(joinNote(a.changes.String(), last.Footer), maxFooter)
	}
}

// pageURL is the address of a page of the console. It is empty where the thread's readers have no page to go to.
func (o *Outbox) pageURL(m chat.Inbound, path string) string {
	switch {
	case m.Thread.Surface == chat.Rooms:
		return path
	case m.Public, o.publicURL == "":
		return ""
	}
	return o.publicURL + path
}

// addChanges edits the summary into an answer that was on screen before the changes were known.
func (a *answer) addChanges(ctx context.Context, w *writer) error {
	if !a.edits || len(a.sum.Tools) == 0 || a.changes.Files > 0 {
		return nil
	}
	if err := changes.Await(ctx, a.store, a.conversation, a.turn); err != nil {
		return err
	}
	if err := a.readChanges(ctx); err != nil || a.changes.Files == 0 {
		return err
	}
	w.editsOnly = true
	err := w.run(ctx, a)
	if refusal, ok := errors.AsType[*surface.Error](err); ok {
		// The answer itself has been delivered.
		w.log.Warn("an answer's summary of changes was refused", "err", refusal)
		return nil
	}
	return err
}
