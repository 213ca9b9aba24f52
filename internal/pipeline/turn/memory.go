package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parley/internal/domain/event"
	"parley/internal/pipeline/prompt"
	"parley/internal/runtime"
	"parley/internal/store"
)

const sayReseeded = "The agent's memory could not be reopened, so it carries on from this conversation's transcript."

// remember stores where the runtime keeps the conversation.
func (t *turn) remember(ctx context.Context, memory string) error {
	t.remembers = true
	if t.row.Runtime == t.agent.Runtime && t.row.Memory == memory {
		return nil
	}
	t.row.Runtime, t.row.Memory = t.agent.Runtime, memory
	return t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetMemory(ctx, t.row.ID, t.agent.Runtime, memory)
	})
}

// compose writes the turn's prompt: what the agent does not have of the past, then the messages.
func (t *turn) compose(ctx context.Context, cold bool) (runtime.Prompt, error) {
	var p prompt.Builder
	var err error
	looks := t.beginChecks(ctx, cold)
	switch {
	case t.row.LostSeq > 0:
		err = t.recount(ctx, &p)
	case t.remembers:
		err = t.recap(ctx, &p)
	default:
		err = t.reseed(ctx, &p)
	}
	if err == nil {
		err = t.addInterludes(ctx, &p)
	}
	p.Unconnected(t.unconnected)
	if t.setupFailure != "" {
		p.SetupFailed(t.setupFailure)
	}
	if err == nil {
		err = t.addContext(ctx, &p, cold)
	}
	if err == nil {
		err = t.followBranches(ctx, &p, looks)
	}
	channel, channelErr := t.Store.SettingsOf(ctx, t.last().Thread)
	if err := errors.Join(err, channelErr); err != nil {
		return runtime.Prompt{}, err
	}
	p.Intent(channel.Intent)
	for _, in := range t.inputs {
		request, _ := in.Request().(store.AnswerRequest)
		if s, ok := t.agent.Skill(request.Skill); ok {
			p.Skill(s, t.worker.Box.Inside().Skills)
		}
		p.Message(in.Message.V)
	}
	images, err := t.addFiles(ctx, &p)
	return runtime.Prompt{Text: p.String(), Images: images}, err
}

// maxRecap bounds how many turns in a row are recalled that never reached the model.
const maxRecap = 20

// recap tells the agent of the turns that were cut off since it last finished one, or last heard of such.
func (t *turn) recap(ctx context.Context, p *prompt.Builder) error {
	last, err := t.Store.LastTurns(ctx, t.row.ID, 1+maxRecap)
	if err != nil {
		return err
	}
	from := t.firstSeq
	for _, earlier := range last[1:] {
		if earlier.Undone || earlier.Private {
			continue
		}
		if earlier.Ending == event.Answered || earlier.FirstSeq <= t.row.FreshSeq {
			break
		}
		if from = earlier.FirstSeq; earlier.ReachedModel {
			break
		}
	}
	if from == t.firstSeq {
		return nil
	}
	return t.eachTurn(ctx, from, func(s *event.Summary) { p.CutOff(s, t.interrupts) })
}

// reseed gives a fresh memory the stored transcript, and says so if there was a memory before.
func (t *turn) reseed(ctx context.Context, p *prompt.Builder) error {
	var transcript prompt.Transcript
	if err := t.eachTurn(ctx, t.row.FreshSeq+1, transcript.Add); err != nil {
		return err
	}
	p.Transcript(transcript)
	if t.row.Memory == "" {
		return nil
	}
	return t.journal.Append(ctx, event.Notice{Text: sayReseeded})
}

// addInterludes tells the agent what was answered in private, and what was shared, since the last turn that it remembers.
func (t *turn) addInterludes(ctx context.Context, p *prompt.Builder) error {
	since := t.row.FreshSeq
	last, err := t.Store.EffectiveTurns(ctx, t.row.ID, 1)
	if len(last) > 0 && t.remembers {
		since = max(since, last[0].FirstSeq)
	}
	rows, rowsErr := t.Store.Interludes(ctx, t.row.ID, since)
	for _, row := range slices.Backward(rows) {
		body, _ := event.Decode(row.Kind, []byte(row.Body))
		p.Interlude(body)
	}
	return errors.Join(err, rowsErr)
}

// recount tells the thread and the agent of the turns that the working tree and the memory have lost.
func (t *turn) recount(ctx context.Context, p *prompt.Builder) error {
	from := t.row.FreshSeq + 1
	if t.remembers {
		from = max(from, t.row.LostSeq)
	}
	var transcript prompt.Transcript
	var lost []time.Time
	err := errors.Join(t.eachTurn(ctx, from, transcript.Add), t.eachTurn(ctx, t.row.LostSeq, func(s *event.Summary) {
		if s.End.Ending != event.Failed || s.Len() > 0 || len(s.Tools) > 0 {
			lost = append(lost, s.StartedAt)
		}
	}))
	if t.recounted = true; err != nil || len(lost) == 0 {
		return err
	}
	p.Lost(transcript, len(lost))
	return t.journal.Append(ctx, event.Notice{Text: fmt.Sprintf(
		"The newest state of the working tree could not be restored, so it lacks the changes of the last %d turn(s), since %s.",
		len(lost), lost[0].UTC().Format("2 Jan 15:04 UTC"))})
}

// eachTurn folds the finished turns from the given event on, except those that were run again, undone or sealed.
func (t *turn) eachTurn(ctx context.Context, from int64, f func(*event.Summary)) error {
	if from >= t.firstSeq {
		return nil
	}
	undone, err := t.Store.UndoneTurns(ctx, t.row.ID)
	sealed, sealedErr := t.Store.PrivateTurns(ctx, t.row.ID)
	if undone, err = append(undone, sealed...), errors.Join(err, sealedErr); err != nil {
		return err
	}
	var sum event.Summary
	for e, err := range t.Store.Events(ctx, t.row.ID, from-1) {
		if err != nil || e.Seq >= t.firstSeq {
			return err
		}
		if e.Turn == "" || slices.Contains(undone, e.Turn) {
			continue
		}
		if _, starts := e.Body.(event.TurnStarted); starts {
			sum = event.Summary{}
		}
		sum.Add(e)
		if end, ends := e.Body.(event.TurnEnded); ends && end.Ending != event.Retried && !sum.StartedAt.IsZero() {
			f(&sum)
		}
	}
	return nil
}

func (t *turn) markTold(ctx context.Context, tx store.Owned) error {
	if !t.read.IsZero() {
		if err := tx.SetRead(ctx, tx.ID, t.read); err != nil {
			return err
		}
	}
	if t.recounted {
		return tx.ClearLost(ctx, tx.ID)
	}
	return nil
}
