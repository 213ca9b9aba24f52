package compose

import (
	"context"
	"slices"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/prompt"
	"parley/internal/runtime"
)

// Recall is how much of a conversation a fresh memory is given.
type Recall int

const (
	// Whole is the long transcript, the thread's other posts, and the message's pictures.
	Whole Recall = iota
	// Brief is the short transcript. The agent can still open the pictures.
	Brief
	// Bare is nothing from before the running turn.
	Bare
)

// Afresh writes the prompt again, for an agent that has lost its memory during the turn. The new draft ends in what the
// turn has done so far, which must have been committed.
func (d *Draft) Afresh(ctx context.Context, recall Recall) (*Draft, error) {
	t := d.turn
	t.Cold = true
	t.Remembers = false
	limit := prompt.ShortTranscript
	var from []source
	switch recall {
	case Whole:
		limit = prompt.LongTranscript
		from = []source{
			{transcriptOf(limit), audience.World, past},
			{privateTurns, audience.World, past},
			{threadContext, audience.World, past},
		}
	case Brief:
		from = []source{{transcriptOf(limit), audience.World, past}}
	case Bare:
	}
	fresh, err := write(ctx, t, from)
	if err != nil {
		return nil, err
	}
	if recall == Whole {
		fresh.images = d.images
	}
	fresh.repeatNotes(d)
	fresh.parts = append(fresh.parts, d.present()...)
	progress, err := runningTurn(ctx, t)
	if err != nil {
		return nil, err
	}
	fresh.text.Progress(progress, limit)
	fresh.endPart(past)
	return fresh, nil
}

// Present is the prompt without what it recalls of the conversation and its thread.
func (d *Draft) Present() runtime.Prompt {
	return (&Draft{parts: d.present(), images: d.images}).Prompt()
}

func (d *Draft) present() []part {
	return slices.DeleteFunc(slices.Clone(d.parts), func(p part) bool { return p.tense != present })
}

// Follows reports whether the turn before failed for this cause.
func (d *Draft) Follows(cause fault.Cause) bool { return d.lastCause == cause }

// runningTurn sums up what has happened since the turn's own messages. The speaker may read that even if it is held.
func runningTurn(ctx context.Context, t Turn) (*event.Summary, error) {
	texts, err := loadPresentTexts(ctx, t)
	if err != nil {
		return nil, err
	}
	var summary event.Summary
	for e, err := range t.Store.Events(ctx, t.Memory.ID, t.FirstSeq-1, t.Spec.Speaker()) {
		if err != nil {
			return nil, err
		}
		if e.Turn == t.Spec.ID {
			e.Body = texts.update(e.Body)
			summary.Add(e)
		}
	}
	summary.Messages = summary.Messages[min(len(t.Spec.Inputs), len(summary.Messages)):]
	return &summary, nil
}
