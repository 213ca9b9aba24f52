package ops

import (
	"context"
	"slices"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// maxPage is how much text ends a page of a transcript before it has all its turns.
const maxPage = 8 << 20

// Transcript gives up to limit of the turns that began after an event, and fewer if they are long.
func (s *Service) Transcript(
	ctx context.Context, by Caller, id chat.ConversationID, after int64, limit int,
) (resource.Transcript, error) {
	if _, err := s.Access.readable(ctx, by, id); err != nil {
		return resource.Transcript{}, err
	}
	undone, err := s.Store.UndoneTurns(ctx, id)
	if err != nil {
		return resource.Transcript{}, err
	}
	own, err := s.Access.identities(ctx, by)
	if err != nil {
		return resource.Transcript{}, err
	}
	page := resource.Transcript{Turns: []resource.Turn{}}
	var turn chat.TurnID
	var first int64
	var sum event.Summary
	var size int
	finish := func() {
		if turn != "" {
			page.Turns = append(page.Turns, fold(turn, first, &sum, slices.Contains(undone, turn)))
			size += page.Turns[len(page.Turns)-1].Size()
		}
	}
	for e, err := range s.Store.Events(ctx, id, after, own...) {
		if err != nil {
			return resource.Transcript{}, err
		}
		if _, starts := e.Body.(event.TurnStarted); starts {
			finish()
			if len(page.Turns) == limit || size >= maxPage {
				page.Next = e.Seq - 1
				return page, nil
			}
			turn, first = e.Turn, e.Seq
			sum = event.Summary{}
		}
		if e.Turn == turn {
			sum.Add(e)
		}
	}
	finish()
	return page, nil
}

// Latest gives the event after which a conversation's last turns begin.
func (s *Service) Latest(ctx context.Context, id chat.ConversationID, turns int32) (after int64, _ error) {
	last, err := s.Store.LastTurns(ctx, id, turns+1)
	if len(last) > int(turns) {
		after = last[turns-1].FirstSeq - 1
	}
	return after, err
}

func fold(id chat.TurnID, seq int64, sum *event.Summary, undone bool) resource.Turn {
	t := resource.Turn{
		ID: id, Seq: seq, Started: sum.StartedAt.UTC(), Ended: sum.EndedAt.UTC(), Messages: sum.Messages, Text: sum.Text(),
		Notices: sum.Notices, Files: sum.Files, Usage: sum.Usage, Undone: undone, Remarks: sum.Remarks, Todos: sum.Todos,
	}
	for _, call := range sum.Tools {
		t.Tools = append(t.Tools, toolOf(call))
	}
	for _, q := range sum.Questions {
		if q.Decided != nil {
			t.Questions = append(t.Questions, resource.DecidedQuestion{Text: q.Text, Outcome: *q.Decided})
		}
	}
	for _, r := range sum.Rulings {
		if r.Decided != nil {
			t.Approvals = append(t.Approvals, resource.DecidedCall{Tool: r.Tool, Arguments: r.Arguments, Outcome: *r.Decided})
		}
	}
	t.Private = sum.Held != nil && (sum.Held.Personal || sum.End == nil)
	if sum.Result != nil && sum.Result.Fits {
		t.Result = sum.Result.Value
	}
	if sum.End != nil {
		t.Ending, t.Say = sum.End.Ending, sum.End.Say
	} else {
		t.WaitingFor = sum.WaitingFor
	}
	return t
}

func toolOf(call event.Tool) resource.Tool {
	tool := resource.Tool{
		Name: call.Name, Detail: call.Detail, Subagent: call.Subagent, Arguments: call.Arguments, Edits: call.Edits,
	}
	if result := call.Result; result != nil {
		tool.Output, tool.Failed = result.Output, result.Failed
		if len(result.Edits) > 0 {
			tool.Edits = result.Edits
		}
	}
	return tool
}
