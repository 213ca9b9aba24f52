package ops

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// Follower is where a page stands in its conversation's log. Between two updates it holds only the open calls.
type Follower struct {
	ID chat.ConversationID
	// Mark is the last event that the page has.
	Mark int64

	// calls is nil before the first update.
	calls *stepFold
}

// Update is what a page lacks.
type Update struct {
	// Turn is nil unless more than its steps have changed. It comes without them.
	Turn   *DrawnTurn
	Steps  []DrawnStep
	Asides []Aside
	// Stale is set when what the page has drawn no longer holds, as after an undo.
	Stale bool
	// More is set when another update is ready already.
	More bool
}

// Follow gives a page's next update, which is of one turn at most. Its cost does not grow with the calls that the page
// has already.
func (s *Service) Follow(ctx context.Context, by Caller, f *Follower) (u Update, _ error) {
	r, err := s.logReader(ctx, by, f.ID)
	if err != nil {
		return u, err
	}
	since := f.Mark
	if f.calls == nil {
		if f.calls, err = r.callsAt(ctx, since); err != nil {
			return u, err
		}
	}
	redraw, err := r.readOn(ctx, f, &u)
	if err != nil {
		return u, err
	}
	for _, step := range f.calls.steps() {
		if step.changed > since {
			u.Steps = append(u.Steps, step)
		}
	}
	f.calls.dropFinished()
	if redraw {
		u.Turn, err = r.turn(ctx, f.calls.turn)
	}
	return u, err
}

// readOn takes a follower through the events of one update, and reports whether they change more of a turn than steps.
func (r logReader) readOn(ctx context.Context, f *Follower, u *Update) (redraw bool, _ error) {
	since := f.Mark
	for e, err := range r.store.Events(ctx, r.id, since, r.own...) {
		if err != nil {
			return false, err
		}
		otherTurn := e.Turn != "" && e.Turn != f.calls.turn
		if f.Mark > since && (otherTurn || len(f.calls.sum.Tools)+len(f.calls.remarks)+len(u.Asides) > stepsAtOnce) {
			u.More = true
			break
		}
		if otherTurn {
			f.calls = &stepFold{turn: e.Turn}
		}
		f.Mark = e.Seq
		f.calls.add(e)
		switch b := e.Body.(type) {
		case event.ToolStarted, event.ToolEnded, event.Remark, event.Withheld:
		case event.Undone:
			u.Stale = true
		case event.Held:
			// What others have seen of a turn that becomes private is taken off their page.
			u.Stale = u.Stale || b.Personal
			redraw = true
		default:
			redraw = redraw || e.Turn != ""
		}
		aside, err := r.aside(ctx, e)
		if err != nil {
			return false, err
		}
		if aside != nil {
			u.Asides = append(u.Asides, *aside)
		}
	}
	return redraw, nil
}

// callsAt folds the last steps up to an event, as they stood then, so that their results find them.
func (r logReader) callsAt(ctx context.Context, mark int64) (*stepFold, error) {
	first, err := r.store.TurnStartAt(ctx, r.id, mark)
	if err != nil {
		return nil, err
	}
	marks, err := r.store.StepMarks(ctx, r.id, first, mark+1, r.own...)
	if err != nil || len(marks) == 0 {
		return &stepFold{}, err
	}
	from := marks[max(len(marks)-stepsAtFirst, 0)]
	f := &stepFold{turn: from.Turn}
	for e, err := range r.store.Events(ctx, r.id, from.Seq-1, r.own...) {
		if err != nil || e.Seq > mark {
			return f, err
		}
		f.add(e)
	}
	return f, nil
}

// turn reads a turn without its steps. It is nil once the turn has been erased.
func (r logReader) turn(ctx context.Context, id chat.TurnID) (*DrawnTurn, error) {
	row, err := r.store.GetTurn(ctx, id)
	if store.NotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	sheet, err := r.outline(ctx, row.FirstSeq-1, 1)
	if err != nil || len(sheet.Items) == 0 || sheet.Items[0].Turn == nil {
		return nil, err
	}
	return sheet.Items[0].Turn, r.addMessageFiles(ctx, sheet)
}
