package ops

import (
	"context"
	"math"
	"slices"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// A page reads and draws only so many steps, however many a conversation has.
const (
	stepsAtFirst = 60
	stepsAtOnce  = 200
)

// Sheet is a part of a conversation as its page draws it. Unlike a Transcript, it has only the newest steps.
type Sheet struct {
	// Items are in the order of the log.
	Items []Item
	// Next is the event after which later turns begin, or 0 if the sheet reaches the end.
	Next int64
	// Mark is where a Follower can go on from without missing anything.
	Mark int64
}

// Item is a turn or an aside.
type Item struct {
	Turn  *DrawnTurn
	Aside *Aside
}

// DrawnTurn is a turn whose tool calls and remarks are apart.
type DrawnTurn struct {
	resource.Turn
	Shown        Steps
	MessageFiles MessageFiles
}

// Aside is something that was said outside any turn.
type Aside struct {
	Seq  int64
	At   time.Time
	Text string
	// To is the command or the message that Parley answers, if there is one.
	To event.Message
	// SharedBy is set on a private answer that its speaker has shared.
	SharedBy string
	// Private is set if only the caller can read it.
	Private bool
}

// logReader reads a conversation for someone who has been found to be its reader.
type logReader struct {
	store *store.Store
	id    chat.ConversationID
	own   []chat.Identity
}

func (s *Service) logReader(ctx context.Context, by Caller, id chat.ConversationID) (logReader, error) {
	if _, err := s.Access.readable(ctx, by, id); err != nil {
		return logReader{}, err
	}
	own, err := s.Access.identities(ctx, by)
	return logReader{store: s.Store, id: id, own: own}, err
}

// Sheet gives up to limit of the turns that began after an event, and fewer if they are long.
func (s *Service) Sheet(ctx context.Context, by Caller, id chat.ConversationID, after int64, limit int) (Sheet, error) {
	r, err := s.logReader(ctx, by, id)
	if err != nil {
		return Sheet{}, err
	}
	// The mark is read first, so that what is added meanwhile comes twice and not never.
	mark, err := r.mark(ctx)
	if err != nil {
		return Sheet{}, err
	}
	sheet, err := r.outline(ctx, after, limit)
	if err != nil {
		return Sheet{}, err
	}
	sheet.Mark = mark
	if err := r.addMessageFiles(ctx, sheet); err != nil {
		return Sheet{}, err
	}
	return sheet, r.addSteps(ctx, sheet, after)
}

// mark is the last event, unless a turn is kept from the reader for now. Its events are then still to come.
func (r logReader) mark(ctx context.Context) (int64, error) {
	seq, err := r.store.LastSeq(ctx, r.id)
	if err != nil {
		return 0, err
	}
	last, err := r.store.LastTurns(ctx, r.id, 1)
	if err != nil || len(last) == 0 {
		return seq, err
	}
	if r.isKeptOut(last[0]) && !last[0].Private {
		return min(seq, last[0].FirstSeq), nil
	}
	return seq, nil
}

func (r logReader) isKeptOut(t store.Turn) bool {
	return t.Reader != "" && !slices.Contains(r.own, t.Reader)
}

// outline reads a sheet without its steps.
func (r logReader) outline(ctx context.Context, after int64, limit int) (sheet Sheet, _ error) {
	undone, err := r.store.UndoneTurns(ctx, r.id)
	if err != nil {
		return sheet, err
	}
	var turn *DrawnTurn
	var sum event.Summary
	var turns, size int
	finish := func() {
		if turn != nil {
			turn.Turn = fold(turn.ID, turn.Seq, &sum, slices.Contains(undone, turn.ID))
			size += turn.Size()
		}
	}
	for e, err := range r.store.Outline(ctx, r.id, after, r.own...) {
		if err != nil {
			return sheet, err
		}
		if _, starts := e.Body.(event.TurnStarted); starts {
			finish()
			if turns == limit || size >= maxPage {
				sheet.Next = e.Seq - 1
				return sheet, nil
			}
			turns++
			turn = &DrawnTurn{Turn: resource.Turn{ID: e.Turn, Seq: e.Seq}}
			sum = event.Summary{}
			sheet.Items = append(sheet.Items, Item{Turn: turn})
		}
		if turn != nil && e.Turn == turn.ID {
			sum.Add(e)
		}
		aside, err := r.aside(ctx, e)
		if err != nil {
			return sheet, err
		}
		if aside != nil {
			sheet.Items = append(sheet.Items, Item{Aside: aside})
		}
	}
	finish()
	return sheet, nil
}

// aside is nil for an event that is none. Why a message waits is shown with that message, for as long as it waits.
func (r logReader) aside(ctx context.Context, e event.Event) (*Aside, error) {
	switch b := e.Body.(type) {
	case event.Shared:
		return &Aside{Seq: e.Seq, At: e.At, Text: b.Text, SharedBy: b.By.Shown()}, nil
	case event.Reply:
		if b.Waiting || b.Text == "" {
			return nil, nil
		}
		input, err := r.store.GetInput(ctx, r.id, b.To)
		if err != nil && !store.NotFound(err) {
			return nil, err
		}
		aside := &Aside{Seq: e.Seq, At: e.At, Text: b.Text, Private: input.Kind == store.InputPrivateResult}
		// Elsewhere the thread has the message, and Parley cannot tell who saw it.
		if m := input.Message.V; m.Thread.Surface == chat.API && !m.IsFollowUp() {
			aside.To = event.Message{ID: m.ID, Sender: m.Sender, Text: m.Text}
		}
		return aside, nil
	}
	return nil, nil
}

// addSteps gives a sheet's turns the newest of their steps, and counts the others.
func (r logReader) addSteps(ctx context.Context, sheet Sheet, after int64) error {
	before := int64(math.MaxInt64)
	if sheet.Next != 0 {
		before = sheet.Next + 1
	}
	marks, err := r.store.StepMarks(ctx, r.id, after, before, r.own...)
	if err != nil {
		return err
	}
	byTurn := map[chat.TurnID][]store.StepMark{}
	for _, m := range marks {
		byTurn[m.Turn] = append(byTurn[m.Turn], m)
	}
	room := stepsAtFirst
	for _, item := range slices.Backward(sheet.Items) {
		if item.Turn == nil {
			continue
		}
		if item.Turn.Shown, err = r.lastSteps(ctx, byTurn[item.Turn.ID], room); err != nil {
			return err
		}
		room = max(room-len(item.Turn.Shown.Steps), 0)
	}
	return nil
}

// Pending is a message that the agent has not taken yet.
type Pending struct {
	event.Message
	At time.Time
}

// Pending lists the messages that wait for a turn, or for a pause in the running one. Why is Parley's last word on
// what holds them up, if it has said anything.
func (s *Service) Pending(ctx context.Context, by Caller, id chat.ConversationID) (all []Pending, why string, _ error) {
	r, err := s.logReader(ctx, by, id)
	if err != nil {
		return nil, "", err
	}
	last, err := s.Store.LastTurns(ctx, id, 1)
	if err != nil {
		return nil, "", err
	}
	// A message may be the answer to a held turn's question, which only its speaker is to read.
	onlyOwn := len(last) > 0 && last[0].Ending == "" && r.isKeptOut(last[0])
	inputs, err := s.Store.OpenInputs(ctx, id)
	if err != nil {
		return nil, "", err
	}
	for _, in := range inputs {
		m := in.Message.V
		own := slices.Contains(r.own, m.Sender.ID.On(m.Thread.Surface))
		if in.Kind != store.InputMessage || !in.DeletedAt.IsZero() || m.IsFollowUp() || onlyOwn && !own {
			continue
		}
		all = append(all, Pending{Message: event.Message{ID: m.ID, Sender: m.Sender, Text: m.Text}, At: m.SentAt})
	}
	if len(all) == 0 {
		return nil, "", nil
	}
	reply, err := s.Store.LastReply(ctx, id)
	if reply.Waiting && slices.ContainsFunc(all, func(p Pending) bool { return p.ID == reply.To }) {
		why = reply.Text
	}
	return all, why, err
}

// ChangedByTurn sums up what each of a conversation's last turns did to its files, if it changed any.
func (s *Service) ChangedByTurn(
	ctx context.Context, by Caller, id chat.ConversationID,
) (map[chat.TurnID]diff.Stat, error) {
	const lastTurns = 50
	if _, err := s.Access.readable(ctx, by, id); err != nil {
		return nil, err
	}
	rows, err := s.Store.TurnsWithChanges(ctx, id, lastTurns)
	stats := map[chat.TurnID]diff.Stat{}
	for _, row := range rows {
		stats[row.TurnID] = diff.Stat{Files: int(row.Files), Added: int(row.Added), Removed: int(row.Removed)}
	}
	return stats, err
}
