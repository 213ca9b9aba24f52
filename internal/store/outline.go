package store

import (
	"context"
	"iter"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// Outline is Events without the steps: the tool calls, their results and the remarks.
func (s *Store) Outline(
	ctx context.Context, id chat.ConversationID, after int64, readers ...chat.Identity,
) iter.Seq2[event.Event, error] {
	return readLog(id, after, readers, func(after int64) ([]listEventsRow, error) {
		found, err := s.listOutline(ctx, id, after, eventPage)
		rows := make([]listEventsRow, len(found))
		for i, row := range found {
			rows[i] = listEventsRow(row)
		}
		return rows, err
	})
}

// StepMark is where a tool call or a remark is in the log.
type StepMark struct {
	Seq  int64
	Turn chat.TurnID
}

// StepMarks finds the tool calls and the remarks between two events that these readers can read, without reading them.
func (s *Store) StepMarks(
	ctx context.Context, id chat.ConversationID, after, before int64, readers ...chat.Identity,
) (marks []StepMark, _ error) {
	rows, err := s.listStepMarks(ctx, id, after, before)
	for _, row := range rows {
		if row.Reader == "" || slices.Contains(readers, row.Reader) {
			marks = append(marks, StepMark{Seq: row.Seq, Turn: row.TurnID})
		}
	}
	return marks, err
}

// AppendFor adds an event outside any turn, which only one reader can ever read.
func (o Owned) AppendFor(ctx context.Context, reader chat.Identity, body event.Body) error {
	seq, err := o.Append(ctx, "", body)
	if err != nil {
		return err
	}
	return o.setEventReader(ctx, o.ID, seq, reader)
}
