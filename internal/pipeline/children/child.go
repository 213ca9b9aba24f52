package children

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/output"
	"parley/internal/store"
)

const (
	// maxResumes keeps a task that brings the server down from doing so for ever.
	maxResumes = 3
	// maxResult is how many bytes of a child's answer its parent gets.
	maxResult = 8 << 10
)

// standing is how a child's task stands, by its input and its turn.
type standing struct {
	state  store.ChildState
	result string
	// cut is set if the server ended the turn, and task is then the message that the turn had.
	cut  bool
	task chat.Inbound
}

// Report brings a child's row up to date with its task, and has the child go on if the server has cut it short.
// It is safe to repeat.
func (s *Service) Report(ctx context.Context, claim *store.Claim, id chat.ConversationID) error {
	child, err := s.Store.GetChild(ctx, id)
	if store.NotFound(err) {
		// The parent has been erased, and the child is about to be.
		return nil
	}
	if err != nil || !child.AtWork() {
		return err
	}
	now, err := s.standingOf(ctx, child)
	if err != nil || now.state == child.State {
		return err
	}
	return claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return s.record(ctx, tx.Tx, child, now)
	})
}

func (s *Service) standingOf(ctx context.Context, child store.Child) (standing, error) {
	id := child.ConversationID
	task, err := s.Store.GetInput(ctx, id, taskID(child))
	switch {
	case err != nil:
		return standing{}, err
	case task.IsOpen():
		return standing{state: store.ChildWaiting}, nil
	case task.State == store.InputDeclined:
		why, err := s.Store.LastReply(ctx, id)
		if why.To != task.MessageID || why.Waiting {
			why.Text = "It was stopped while it waited for its turn."
		}
		return standing{state: store.ChildStopped, result: why.Text}, err
	}
	turn, err := s.Store.GetTurn(ctx, task.TurnID)
	if err != nil || turn.Ending == "" {
		return standing{state: store.ChildWorking}, err
	}
	said, err := s.Store.Summary(ctx, id, turn.ID, turn.FirstSeq)
	if err != nil {
		return standing{}, err
	}
	return standing{
		state: stateAfter(turn.Ending), result: resultOf(&said), task: task.Message.V,
		cut: turn.Ending == event.Lost || turn.Ending == event.Shutdown,
	}, nil
}

func stateAfter(ending event.Ending) store.ChildState {
	if ending == event.Answered {
		return store.ChildDone
	}
	if ending == event.Stopped {
		return store.ChildStopped
	}
	return store.ChildFailed
}

// resultOf is a turn's answer, and then all that Parley would have said under it.
func resultOf(said *event.Summary) string {
	lines := slices.Concat([]string{output.Markdown(said)}, said.Notices)
	if said.End != nil {
		lines = append(lines, said.End.Say)
	}
	result := strings.TrimSpace(strings.Join(lines, "\n"))
	return chat.ClipMiddle(cmp.Or(result, "It finished without saying anything."), maxResult)
}

// record locks the round, so that its message is drawn from every child's newest state, and so that no child goes on
// after a stop.
func (s *Service) record(ctx context.Context, tx *store.Tx, child store.Child, now standing) error {
	round, err := tx.LockRound(ctx, child.TurnID)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	child.State, child.Result = now.state, now.result
	switch {
	case now.cut && !round.IsOpen():
		child.State = store.ChildStopped
	case now.cut && child.Resumes < maxResumes:
		child.State, child.Result = store.ChildWaiting, ""
		child.Resumes++
		if err := s.giveTask(ctx, tx, child, now.task); err != nil {
			return err
		}
	}
	if err := tx.SaveChild(ctx, child); err != nil {
		return err
	}
	return s.show(ctx, tx, round, false)
}
