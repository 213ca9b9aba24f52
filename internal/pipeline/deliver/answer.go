package deliver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/markdown"
	"parley/internal/domain/output"
	"parley/internal/people/usage"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// maxAnswer is how much of an answer goes to a thread. The log keeps all of it.
	maxAnswer = 256 << 10
	maxParts  = 50
	// splitEvery spares the work of splitting a long answer more often than it can be shown.
	splitEvery = time.Second
	tooLong    = "The answer is too long to show whole. Ask for the rest."
	wordless   = "The agent finished without saying anything."

	// The shares of chat.MaxTrim. The label has the rest.
	maxNote   = 200
	maxRemark = 520
	maxFooter = 220
)

// answer is a source that follows one turn's events, and keeps the cue in step with them.
type answer struct {
	store        *store.Store
	label        string
	fits         func(string) bool
	conversation chat.ConversationID
	turn         chat.TurnID
	cue          *cue
	// reader is set when it goes to a sealed turn's speaker, and speaker is that person's name.
	reader  chat.Identity
	speaker string
	// whole is chat.Limits.Whole, and public is chat.Inbound.Public.
	whole, public bool

	bell    <-chan struct{}
	unwatch func()
	seq     int64
	sum     event.Summary
	// noted is set once a note may be on screen.
	noted bool

	// text and its parts, kept so that a clock tick does not split it again.
	text    string
	parts   []string
	clipped bool
	card    output.Card
	// nextSplit is when a live answer of several parts may be split again.
	nextSplit time.Time
}

func (o *Outbox) follow(ctx context.Context, a *app, d store.Delivery, resumed bool) (*answer, error) {
	t, err := o.store.GetTurn(ctx, d.TurnID)
	if store.NotFound(err) {
		return nil, &surface.Error{Fault: surface.Gone, Err: errors.New("its conversation was erased")}
	} else if err != nil {
		return nil, err
	}
	var reader chat.Identity
	cuer := a.Surface
	if d.Kind == store.DeliverPrivately {
		reader, cuer = t.Reader, struct{ surface.Surface }{cuer}
	}
	ans := &answer{
		reader: reader, speaker: t.Speaker.V.Shown(), whole: a.Limits().Whole, public: d.Message.V.Public,
		store: o.store, label: o.label.Get(), fits: a.Fits, conversation: t.ConversationID, turn: t.ID,
		seq: t.FirstSeq - 1, noted: resumed, cue: a.cues.start(ctx, cuer, d.Message.V, o.log),
	}
	ans.bell, ans.unwatch = o.store.Watch(t.ConversationID)
	return ans, nil
}

func (a *answer) grown() <-chan struct{} { return a.bell }

func (a *answer) wanted(ctx context.Context) (screen, error) {
	if err := a.read(ctx); err != nil {
		return screen{}, err
	}
	a.veil()
	a.cue.set(activity(&a.sum))

	if a.whole && a.sum.End == nil {
		return screen{}, nil
	} else if a.whole {
		a.cue.settle()
	}
	s := screen{final: a.sum.End != nil, waits: a.sum.Waiting > 0, spare: chat.View{Label: a.label, Remark: "(withdrawn)"}}
	var note string
	if note, s.ticks = noteAt(&a.sum, time.Now()); s.final && a.overtaken() {
		return s, nil
	}
	s.ticks = sooner(s.ticks, a.split())
	if s.views = bodies(a.label, a.parts); len(a.card.Rows) > 0 {
		s.views = append(s.views, chat.View{Label: a.label, Facts: a.card.Rows})
	}
	remark := a.remark()
	if len(s.views) == 0 {
		if note == "" && remark == "" {
			return s, nil
		}
		s.views = []chat.View{{Label: a.label}}
	}
	a.noted = true
	s.views[0].Note = chat.Clip(note, maxNote)
	last := &s.views[len(s.views)-1]
	if last.Remark, last.Live, last.Answers = remark, !s.final, s.final; s.final && a.sum.Usage != nil && !a.public {
		last.Footer = chat.Clip(usage.Footer(*a.sum.Usage, a.sum.EndedAt), maxFooter)
	}
	return s, nil
}

func (a *answer) read(ctx context.Context) error {
	if a.sum.End != nil {
		return nil
	}
	before := a.seq
	for e, err := range a.store.Events(ctx, a.conversation, a.seq, a.reader) {
		if err != nil {
			return err
		}
		a.seq = e.Seq
		if call, ok := e.Body.(event.ToolStarted); ok && a.public {
			// The note would show outsiders the arguments that an approval keeps from them.
			call.Detail = ""
			e.Body = call
		}
		if e.Turn == a.turn {
			a.sum.Add(e)
		}
		if a.sum.End != nil {
			break
		}
	}
	if a.seq > before {
		return nil
	}
	_, err := a.store.GetTurn(ctx, a.turn)
	if store.NotFound(err) {
		a.sum.Add(event.Event{At: time.Now(), Body: event.TurnEnded{Ending: event.Stopped, Say: "This conversation was erased."}})
		return nil
	}
	return err
}

func bodies(label string, parts []string) (views []chat.View) {
	for _, body := range parts {
		views = append(views, chat.View{Label: label, Body: body})
	}
	return views
}

// veil leaves of a sealed turn only what its thread may see. Others cannot read its later events at all.
func (a *answer) veil() {
	s := &a.sum
	if s.Held == nil || !s.Held.Personal || a.reader != "" {
		return
	}
	*s = event.Summary{StartedAt: s.StartedAt, Held: s.Held, End: s.End, EndedAt: s.EndedAt}
	if s.End != nil && s.End.Ending == event.Answered {
		s.End = &event.TurnEnded{Ending: event.Answered, Say: "The answer used a personal connection, so it went to " + chat.Clip(a.speaker, 80) + " privately."}
	}
}

// markdown is the answer's text, less a result that is drawn as a card.
func (a *answer) markdown() string {
	if a.sum.Result != nil {
		if card, ok := output.CardOf(*a.sum.Result); ok {
			a.card = card
			return output.Words(&a.sum)
		}
	}
	return output.Markdown(&a.sum)
}

// overtaken reports whether the next message came before there was anything to show, and so to mark.
func (a *answer) overtaken() bool {
	return a.sum.End.Ending == event.Interrupted && !a.noted && !hasContent(&a.sum)
}

// split brings the parts up to date, or says when it will.
func (a *answer) split() (again time.Time) {
	text := chat.Clip(a.markdown(), maxAnswer)
	if text == a.text {
		return time.Time{}
	}
	if len(a.parts) > 1 && a.sum.End == nil && time.Now().Before(a.nextSplit) {
		return a.nextSplit
	}
	began := time.Now()
	parts, whole := markdown.SplitUpTo(maxParts, text, a.fits)
	a.text, a.parts, a.clipped = text, parts, !whole || a.sum.Len() > maxAnswer
	// An answer that is slow to split is split less often, which leaves the processor to others.
	a.nextSplit = time.Now().Add(max(splitEvery, 4*time.Since(began)))
	return time.Time{}
}

// remark joins the notices and the ending. The notices give way when there is no room for both.
func (a *answer) remark() string {
	var closing []string
	if a.card.More != "" {
		closing = append(closing, a.card.More)
	}
	if a.clipped {
		closing = append(closing, tooLong)
	}
	if end := a.sum.End; end != nil && end.Say != "" {
		closing = append(closing, end.Say)
	} else if end != nil && len(a.parts)+len(a.card.Rows) == 0 {
		closing = append(closing, wordless)
	}
	if len(a.sum.Notices) > 0 {
		room := maxRemark - len(strings.Join(closing, "\n")) - 1
		closing = slices.Insert(closing, 0, chat.Clip(strings.Join(a.sum.Notices, "\n"), room))
	}
	return chat.Clip(strings.Join(closing, "\n"), maxRemark)
}
