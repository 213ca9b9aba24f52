package ops

import (
	"cmp"
	"context"
	"slices"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// DrawnStep is a step with its place in the log.
type DrawnStep struct {
	resource.Step
	Turn chat.TurnID
	Seq  int64
	// Open is set on a call that has no result.
	Open bool
	// changed is the last event that made a difference to it.
	changed int64
}

// Steps are some of a turn's steps in a row.
type Steps struct {
	Steps []DrawnStep
	// Earlier counts the turn's steps that come before these, all of them before the event Before.
	Earlier int
	Before  int64
}

// EarlierSteps gives the last steps before an event, of the turn that begins with the event first.
func (s *Service) EarlierSteps(
	ctx context.Context, by Caller, id chat.ConversationID, first, before int64,
) (Steps, error) {
	r, err := s.logReader(ctx, by, id)
	if err != nil {
		return Steps{}, err
	}
	marks, err := s.Store.StepMarks(ctx, id, first, before, r.own...)
	if err != nil || len(marks) == 0 {
		return Steps{}, err
	}
	turn := marks[0].Turn
	return r.lastSteps(ctx, slices.DeleteFunc(marks, func(m store.StepMark) bool { return m.Turn != turn }), stepsAtOnce)
}

// lastSteps reads at most so many of one turn's steps.
func (r logReader) lastSteps(ctx context.Context, marks []store.StepMark, most int) (Steps, error) {
	if len(marks) == 0 {
		return Steps{}, nil
	}
	earlier := max(len(marks)-most, 0)
	if most == 0 {
		return Steps{Earlier: earlier, Before: marks[len(marks)-1].Seq + 1}, nil
	}
	f, err := r.foldSteps(ctx, marks[earlier:])
	return Steps{Steps: f.steps(), Earlier: earlier, Before: marks[earlier].Seq}, err
}

// foldSteps reads the marked steps of one turn, and on until each of those calls has its result.
func (r logReader) foldSteps(ctx context.Context, marks []store.StepMark) (*stepFold, error) {
	f := &stepFold{turn: marks[0].Turn}
	last := marks[len(marks)-1].Seq
	for e, err := range r.store.Events(ctx, r.id, marks[0].Seq-1, r.own...) {
		if err != nil {
			return f, err
		}
		switch e.Body.(type) {
		case event.TurnEnded, event.TurnStarted:
			return f, nil
		case event.ToolStarted, event.Remark:
			if e.Seq <= last {
				f.add(e)
			}
		default:
			f.add(e)
		}
		if _, open := f.sum.Running(); e.Seq >= last && !open {
			break
		}
	}
	return f, nil
}

// stepFold makes steps of a turn's events, from any point in the turn on.
type stepFold struct {
	turn    chat.TurnID
	sum     event.Summary
	remarks []DrawnStep
	// decided is the last decision, which may have changed the arguments of any call that was open.
	decided int64
}

func (f *stepFold) add(e event.Event) {
	switch b := e.Body.(type) {
	case event.Remark:
		step := resource.Step{Remark: b.Text}
		f.remarks = append(f.remarks, DrawnStep{Step: step, Turn: f.turn, Seq: e.Seq, changed: e.Seq})
	case event.Decided:
		f.decided = e.Seq
		f.sum.Add(e)
	case event.ToolStarted, event.ToolEnded, event.Asked:
		f.sum.Add(e)
	}
}

func (f *stepFold) steps() []DrawnStep {
	all := slices.Clone(f.remarks)
	for _, call := range f.sum.Tools {
		step := DrawnStep{Step: resource.Step{Tool: toolOf(call)}, Turn: f.turn, Seq: call.Seq, Open: call.Result == nil}
		step.changed = cmp.Or(call.ResultSeq, max(call.Seq, f.decided))
		all = append(all, step)
	}
	slices.SortFunc(all, func(a, b DrawnStep) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}

// dropFinished keeps only what later events can change: the newest open calls, and the asks about them.
func (f *stepFold) dropFinished() {
	open := slices.DeleteFunc(f.sum.Tools, func(call event.Tool) bool { return call.Result != nil })
	undecided := slices.DeleteFunc(f.sum.Rulings, func(r event.Ruling) bool { return r.Decided != nil })
	f.remarks = nil
	f.sum = event.Summary{Rulings: undecided}
	for _, call := range open[max(len(open)-stepsAtOnce, 0):] {
		f.sum.Add(event.Event{Seq: call.Seq, Body: call.ToolStarted})
	}
}
