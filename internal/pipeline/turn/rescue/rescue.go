package rescue

import (
	"context"
	"errors"
	"slices"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/workspace/sandbox"
)

// maxRemedies bounds those of one prompt, also where each works for a while.
const maxRemedies = 20

var errNoRemedy = errors.New("the failure has no remedy")

// rescue gets a prompt answered when the provider refuses the history. It tries remedies one by one, and takes back
// each attempt that comes to nothing. So a fault that is not the history's leaves the conversation with its memory.
type rescue struct {
	*Pursuer
	draft *compose.Draft
	// program is the session that was last asked, which may be closed.
	program runtime.Session
	// applied counts the remedies, and told has the lines that people have had.
	applied int
	told    []string

	standstill
}

// standstill lasts from a prompt until the agent does something.
type standstill struct {
	prompt runtime.Prompt
	// stored is the conversation's row before the prompt. hasMemory is true if the program had opened that memory.
	stored    store.Conversation
	hasMemory bool
	// acts and passages are the journal's counts before the prompt.
	acts, passages int

	// onFresh is true if the last attempt began with no memory. Otherwise mark is where it begins in the memory.
	onFresh bool
	mark    string
	tried   []*remedy
	// triedAfresh has the prompts that a program with no memory was given.
	triedAfresh []runtime.Prompt
	// notice is for people, once the last remedy has worked.
	notice string
}

func (s *rescue) begin(p runtime.Prompt) {
	s.standstill = standstill{
		prompt: p, stored: s.Memory.Row(), hasMemory: s.Session.Remembers(), onFresh: !s.Session.Remembers(),
		acts: s.Journal.Acts(), passages: s.Journal.Passages(),
	}
	if s.onFresh {
		s.triedAfresh = []runtime.Prompt{p}
	}
}

func (s *rescue) acted() bool { return s.Journal.Acts() > s.acts }

func (s *rescue) box() sandbox.Box { return s.Session.Workspace().Worker().Box }

// watch runs one of the program's turns, and keeps what is needed to take that back.
func (s *rescue) watch(turn func() ending.Outcome) ending.Outcome {
	s.program = s.Session.Agent()
	result := turn()
	if editor, ok := s.program.(runtime.Editor); ok && s.mark == "" {
		s.mark = editor.Mark()
	}
	return result
}

// treat applies the next remedy for a failure, and returns the prompt with which the agent goes on.
func (s *rescue) treat(ctx context.Context, failed ending.Outcome) (runtime.Prompt, error) {
	cause := failed.Ending.Cause
	treatment, ok := treatments[cause]
	if !ok {
		return runtime.Prompt{}, errNoRemedy
	}
	if treatment.onlyIfRepeated && !s.repeats(cause) {
		return runtime.Prompt{}, s.giveUp(ctx, cause)
	}
	if err := s.stepBack(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	for _, remedy := range treatment.remedies {
		if s.applied == maxRemedies || slices.Contains(s.tried, remedy) {
			continue
		}
		s.tried = append(s.tried, remedy)
		next, err := remedy.apply(s, ctx)
		if errors.Is(err, errNoRemedy) {
			continue
		}
		s.Log.Warn("a model call failed, and is remedied", "cause", cause, "remedy", remedy.done, "err", failed.Err)
		s.applied++
		s.notice = treatment.line(remedy.done)
		return next, err
	}
	s.Session.Stop(ctx)
	return runtime.Prompt{}, errNoRemedy
}

// repeats reports whether the turn has failed as the one before did, and before any work.
func (s *rescue) repeats(cause fault.Cause) bool {
	return s.Journal.Acts() == 0 && s.draft.Follows(cause)
}

// giveUp tries no remedy, but takes a refused prompt out of the memory. It returns errNoRemedy, unless that fails.
func (s *rescue) giveUp(ctx context.Context, cause fault.Cause) error {
	if s.acted() || !cause.OfRequest() {
		return errNoRemedy
	}
	if err := s.stepBack(ctx); err != nil {
		return err
	}
	s.Session.Stop(ctx)
	return errNoRemedy
}

// stepBack stops the program, with its memory as it was when the agent last got anywhere.
func (s *rescue) stepBack(ctx context.Context) error {
	if !s.acted() {
		s.Journal.Retract(s.Journal.Passages() - s.passages)
		return s.withdraw(ctx)
	}
	s.announce()
	p, err := s.Restarter.goOn(ctx)
	if err != nil {
		return err
	}
	s.begin(p)
	return s.Restarter.stop(ctx)
}

// withdraw stops the program, and takes back an attempt that has come to nothing.
func (s *rescue) withdraw(ctx context.Context) error {
	mark := s.mark
	s.mark = ""
	s.notice = ""
	if err := s.Steering.ReturnUnread(ctx); err != nil {
		return err
	}
	if err := s.Restarter.stop(ctx); err != nil {
		return err
	}
	if s.onFresh {
		return s.Memory.Restore(ctx, s.stored)
	}
	if editor, ok := s.program.(runtime.Editor); ok && mark != "" {
		if err := editor.Rewind(ctx, s.box(), mark); err != nil {
			s.Log.Warn("cannot edit the agent's memory", "err", err)
		}
	}
	return nil
}

// resume starts the program on the conversation's memory, for a prompt that builds on that.
func (s *rescue) resume(ctx context.Context, p runtime.Prompt) (runtime.Prompt, error) {
	if err := s.Restarter.start(ctx); err != nil {
		return p, err
	}
	s.onFresh = !s.Session.Remembers()
	if s.onFresh && s.hasMemory {
		return s.Restarter.afresh(ctx, s.draft, compose.Whole)
	}
	return p, nil
}

// end keeps the last remedy if it has worked. A fresh memory that has yet to prove itself is given up.
func (s *rescue) end(ctx context.Context, result ending.Outcome) ending.Outcome {
	if result.Ending == ending.Answered || result.Ending.Cause == fault.Cut || s.acted() {
		s.announce()
		return result
	}
	if s.onFresh && s.hasMemory && s.Memory.Row().Memory != s.stored.Memory {
		s.Session.Stop(ctx)
		if err := s.Memory.Restore(ctx, s.stored); err != nil {
			return ending.Failure(ending.Broken, err)
		}
	}
	return result
}

// announce tells people of the remedy that has worked, which may have been the program's own.
func (s *rescue) announce() {
	if t := treatments[s.Meter.Causes().First]; s.notice == "" && t.byProgram != "" {
		s.notice = t.line(t.byProgram)
	}
	if s.notice != "" && !slices.Contains(s.told, s.notice) {
		s.told = append(s.told, s.notice)
		s.Journal.Queue(event.Notice{Text: s.notice})
	}
}
