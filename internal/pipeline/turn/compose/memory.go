package compose

import (
	"context"
	"fmt"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/prompt"
	"parley/internal/store"
)

const (
	sayReseeded = "The agent's memory could not be reopened, so it carries on from this conversation's transcript."
	// maxCutOff bounds how many turns in a row are recalled that never reached the model.
	maxCutOff = 20
)

// earlierTurns gives the agent what its own memory lacks of the conversation.
func earlierTurns(ctx context.Context, t Turn, d *Draft) error {
	switch {
	case t.Memory.LostSeq > 0:
		return lostTurns(ctx, t, d)
	case t.Remembers:
		return cutOffTurns(ctx, t, d)
	default:
		return wholeTranscript(ctx, t, d)
	}
}

// cutOffTurns tells the agent of the turns that were cut off since it last finished one, or last heard of such.
func cutOffTurns(ctx context.Context, t Turn, d *Draft) error {
	last, err := t.Store.LastTurns(ctx, t.Memory.ID, 1+maxCutOff)
	if err != nil {
		return err
	}
	from := t.FirstSeq
	for _, earlier := range last[1:] {
		if earlier.Undone || earlier.Private {
			continue
		}
		if earlier.Ending == event.Answered || earlier.FirstSeq <= t.Memory.FreshSeq {
			break
		}
		from = earlier.FirstSeq
		heard, err := heardItsPrompt(ctx, t, earlier)
		if err != nil {
			return err
		}
		if heard {
			break
		}
	}
	return eachTurn(ctx, t, from, func(s *event.Summary) {
		d.lastCause = s.End.Cause
		d.text.CutOff(s, t.Interrupts)
	})
}

// heardItsPrompt reports whether the agent's memory has a turn's prompt. One that the provider refused is taken out.
func heardItsPrompt(ctx context.Context, t Turn, turn store.Turn) (bool, error) {
	if !turn.ReachedModel || turn.Ending != event.Failed {
		return turn.ReachedModel, nil
	}
	s, err := t.Store.Summary(ctx, t.Memory.ID, turn.ID, turn.FirstSeq)
	if err != nil {
		return false, err
	}
	return s.End == nil || !s.End.Cause.OfRequest() || len(s.Tools) > 0, nil
}

// wholeTranscript gives a fresh memory the stored transcript, and tells the thread if there was a memory before.
func wholeTranscript(ctx context.Context, t Turn, d *Draft) error {
	if err := transcriptOf(prompt.LongTranscript)(ctx, t, d); err != nil {
		return err
	}
	if t.Memory.Memory == "" {
		return nil
	}
	return t.Journal.Append(ctx, event.Notice{Text: sayReseeded})
}

// transcriptOf is a source for the stored transcript, in about limit bytes.
func transcriptOf(limit int) func(context.Context, Turn, *Draft) error {
	return func(ctx context.Context, t Turn, d *Draft) error {
		transcript := prompt.Transcript{Limit: limit}
		err := eachTurn(ctx, t, t.Memory.FreshSeq+1, func(s *event.Summary) {
			d.lastCause = s.End.Cause
			transcript.Add(s)
		})
		if err != nil {
			return err
		}
		d.text.Transcript(transcript)
		return nil
	}
}

// lostTurns tells the thread and the agent of the turns that the working tree and the memory have lost.
func lostTurns(ctx context.Context, t Turn, d *Draft) error {
	from := t.Memory.FreshSeq + 1
	if t.Remembers {
		from = max(from, t.Memory.LostSeq)
	}
	var transcript prompt.Transcript
	if err := eachTurn(ctx, t, from, transcript.Add); err != nil {
		return err
	}
	var lost []time.Time
	err := eachTurn(ctx, t, t.Memory.LostSeq, func(s *event.Summary) {
		if s.End.Ending != event.Failed || s.Len() > 0 || len(s.Tools) > 0 {
			lost = append(lost, s.StartedAt)
		}
	})
	if err != nil {
		return err
	}
	d.toldOfLoss = true
	if len(lost) == 0 {
		return nil
	}
	d.text.Lost(transcript, len(lost))
	notice := fmt.Sprintf("The newest state of the working tree could not be restored, "+
		"so it lacks the changes of the last %d turn(s), since %s.", len(lost), lost[0].UTC().Format("2 Jan 15:04 UTC"))
	return t.Journal.Append(ctx, event.Notice{Text: notice})
}

// privateTurns tells the agent what was answered in private, and what was shared, since the last turn that it
// remembers.
func privateTurns(ctx context.Context, t Turn, d *Draft) error {
	last, err := t.Store.EffectiveTurns(ctx, t.Memory.ID, 1)
	if err != nil {
		return err
	}
	since := t.Memory.FreshSeq
	if len(last) > 0 && t.Remembers {
		since = max(since, last[0].FirstSeq)
	}
	rows, err := t.Store.Interludes(ctx, t.Memory.ID, since)
	if err != nil || len(rows) == 0 {
		return err
	}
	texts, err := loadPresentTexts(ctx, t)
	if err != nil {
		return err
	}
	for _, row := range slices.Backward(rows) {
		body, _ := event.Decode(row.Kind, []byte(row.Body)) // an event that cannot be read adds nothing
		if m, ok := body.(event.Message); ok && t.answers(m.ID) {
			// The running turn has become private since its first prompt.
			continue
		}
		d.text.Interlude(texts.update(body))
	}
	return nil
}

// answers reports whether a message is one of the turn's own.
func (t Turn) answers(id chat.MessageID) bool {
	return slices.ContainsFunc(t.Spec.Inputs, func(input store.Input) bool { return input.Message.V.ID == id })
}

// eachTurn sums up each finished turn from an event on, except those that were run again, undone or private.
func eachTurn(ctx context.Context, t Turn, from int64, visit func(*event.Summary)) error {
	if from >= t.FirstSeq {
		return nil
	}
	undone, err := t.Store.UndoneTurns(ctx, t.Memory.ID)
	if err != nil {
		return err
	}
	private, err := t.Store.PrivateTurns(ctx, t.Memory.ID)
	if err != nil {
		return err
	}
	texts, err := loadPresentTexts(ctx, t)
	if err != nil {
		return err
	}
	var summary event.Summary
	for e, err := range t.Store.Events(ctx, t.Memory.ID, from-1) {
		if err != nil || e.Seq >= t.FirstSeq {
			return err
		}
		if e.Turn == "" || slices.Contains(undone, e.Turn) || slices.Contains(private, e.Turn) {
			continue
		}
		if _, starts := e.Body.(event.TurnStarted); starts {
			summary = event.Summary{}
		}
		e.Body = texts.update(e.Body)
		summary.Add(e)
		if end, ends := e.Body.(event.TurnEnded); ends && end.Ending != event.Retried && !summary.StartedAt.IsZero() {
			visit(&summary)
		}
	}
	return nil
}
