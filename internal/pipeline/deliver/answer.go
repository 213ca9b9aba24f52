package deliver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/domain/event"
	"parley/internal/domain/markdown"
	"parley/internal/domain/money"
	"parley/internal/domain/output"
	"parley/internal/pipeline/changes"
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
	sayErased  = "This conversation was erased."

	// The note, the remark and the footer each have a share of chat.MaxTrim. The label has the rest.
	maxNote   = 200
	maxRemark = 520
	maxFooter = 220
)

// answer is a source that follows one turn's events, and keeps the status line in step with them.
type answer struct {
	store        *store.Store
	label        string
	fits         func(string) bool
	limits       chat.Limits
	agent        agent.Agent
	conversation chat.ConversationID
	turn         chat.TurnID
	statusLine   *statusLine
	// reader is set when the answer goes to a private turn's speaker, and speaker is that person's name.
	reader  chat.Identity
	speaker string
	// public is chat.Inbound.Public.
	public bool
	// edits is set if the surface can change a message.
	edits bool
	// changes counts what the turn has changed, once that is known. changesURL is empty if no page is to be linked.
	changes    diff.Stat
	changesURL string

	// changed is ready when the conversation has new events.
	changed <-chan struct{}
	unwatch func()
	seq     int64
	sum     event.Summary
	spoken  spoken
	sequel  sequel
	// noted is set once a note may be on screen.
	noted bool

	// text and its parts are kept so that a clock tick does not split the text again.
	text     string
	parts    []string
	splitter markdown.Splitter
	clipped  bool
	card     output.Card
	// nextSplit is when a live answer of several parts may be split again.
	nextSplit time.Time
}

// follow returns an answer that the caller must unwatch, and whose status line it must close.
// The status line is shown on shownOn, if that has one.
func (o *Outbox) follow(
	ctx context.Context, a *app, shownOn surface.Surface, d store.Delivery, resumed bool,
) (*answer, error) {
	t, err := o.store.GetTurn(ctx, d.TurnID)
	if store.NotFound(err) {
		return nil, &surface.Error{Fault: surface.Gone, Err: errors.New("its conversation was erased")}
	}
	if err != nil {
		return nil, err
	}
	ans := &answer{
		store:        o.store,
		label:        o.label.Get(),
		fits:         a.Fits,
		conversation: t.ConversationID,
		turn:         t.ID,
		speaker:      t.Speaker.V.Shown(),
		limits:       a.Limits(),
		agent:        o.Agents.Get()[a.agent],
		public:       d.Message.V.Public,
		seq:          t.FirstSeq - 1,
		noted:        resumed,
	}
	_, ans.edits = a.Surface.(surface.Editor)
	ans.changesURL = o.pageURL(d.Message.V, changes.Path(t.ConversationID, t.ID))
	if d.Kind == store.DeliverPrivately {
		ans.reader = t.Reader
	}
	ans.statusLine = a.statusLines.start(ctx, shownOn, d.Message.V, o.log)
	ans.changed, ans.unwatch = o.store.Watch(t.ConversationID)
	return ans, nil
}

func (a *answer) grown() <-chan struct{} { return a.changed }

func (a *answer) wanted(ctx context.Context) (screen, error) {
	if err := a.read(ctx); err != nil {
		return screen{}, err
	}
	a.hidePrivateTurn()
	if a.sum.Held == nil {
		a.statusLine.setProgress(chat.Progress{Remark: newestRemark(&a.sum), Todos: todosOf(&a.sum)}, newestStep(&a.sum))
	}
	a.statusLine.set(activity(&a.sum))

	ended := a.sum.End != nil
	if a.limits.Whole {
		if !ended {
			return screen{}, nil
		}
		a.statusLine.settle()
	}
	if ended {
		if err := a.readSequel(ctx); err != nil {
			return screen{}, err
		}
		if err := a.readChanges(ctx); err != nil {
			return screen{}, err
		}
	}
	note, ticks := noteAt(&a.sum, time.Now())
	s := screen{
		final:  ended,
		waits:  a.sum.Waiting > 0,
		ticks:  ticks,
		spoken: string(a.spoken.text),
		filler: chat.View{Label: a.label, Remark: "(withdrawn)"},
	}
	if ended && a.overtaken() {
		return s, nil
	}
	nextSplit := a.split()
	s.ticks = sooner(s.ticks, nextSplit)
	s.views = a.draw(note)
	if len(s.views) > 0 {
		a.noted = true
	}
	return s, nil
}

// draw lays the answer out as messages, with the note on the first, and the remark and the footer on the last.
func (a *answer) draw(note string) []chat.View {
	views := bodies(a.label, a.parts)
	if len(a.card.Rows) > 0 {
		views = append(views, chat.View{Label: a.label, Facts: a.card.Rows})
	}
	remark := a.remark()
	if len(views) == 0 {
		if note == "" && remark == "" {
			return nil
		}
		views = []chat.View{{Label: a.label}}
	}
	views[0].Note = chat.Clip(note, maxNote)
	views[0].Progress = progressOf(&a.sum)

	ended := a.sum.End != nil
	last := &views[len(views)-1]
	last.Remark = remark
	last.Live = !ended
	last.Answers = ended
	last.Fails = ended && (a.sum.End.Ending == event.Failed || a.sum.End.Ending == event.Stuck)
	last.Buttons = a.buttons()
	if ended && a.sum.Usage != nil && !a.public {
		last.Footer = chat.Clip(money.Footer(*a.sum.Usage, a.sum.EndedAt), maxFooter)
	}
	a.drawChanges(last)
	return views
}

// read adds the turn's new events to the summary.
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
			e.Body = event.ToolStarted{ID: call.ID, Name: call.Name, Parent: call.Parent}
		}
		if e.Turn == a.turn {
			a.spoken.add(e.Body, &a.sum)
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
		ending := event.TurnEnded{Ending: event.Stopped, Say: sayErased}
		a.sum.Add(event.Event{At: time.Now(), Body: ending})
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

// hidePrivateTurn leaves only what a private turn's thread may see. Others cannot read its later events at all.
func (a *answer) hidePrivateTurn() {
	s := &a.sum
	if s.Held == nil || !s.Held.Personal || a.reader != "" {
		return
	}
	a.spoken = spoken{}
	*s = event.Summary{StartedAt: s.StartedAt, Held: s.Held, End: s.End, EndedAt: s.EndedAt}
	if s.End != nil && s.End.Ending == event.Answered {
		say := "The answer used a personal connection, so it went to " + chat.Clip(a.speaker, 80) + " privately."
		s.End = &event.TurnEnded{Ending: event.Answered, Say: say}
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
	parts, whole := a.splitter.SplitUpTo(maxParts, text, a.fits)
	a.text, a.parts = text, parts
	a.clipped = !whole || a.sum.Len() > maxAnswer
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
		closing = append(closing, a.endingWords())
	} else if end != nil && len(a.parts)+len(a.card.Rows) == 0 {
		closing = append(closing, wordless)
	}
	if len(a.sum.Notices) > 0 {
		room := maxRemark - len(strings.Join(closing, "\n")) - 1
		closing = slices.Insert(closing, 0, chat.Clip(strings.Join(a.sum.Notices, "\n"), room))
	}
	return chat.Clip(strings.Join(closing, "\n"), maxRemark)
}
