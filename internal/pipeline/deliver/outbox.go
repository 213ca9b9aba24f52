// Package deliver brings a surface to the state that a conversation's log calls for.
// Each message has one writer, and each app one scheduler.
package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/lib/live"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/files"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
)

const notShown = "Something went wrong in Parley, so a message could not be shown here."

// Outbox holds what is owed to the surfaces, and sends it.
type Outbox struct {
	Lanes *cluster.Lanes
	// FormOf is the form on which an ask is edited or answered.
	FormOf func(store.Ask) chat.Form

	store *store.Store
	files *files.Manager
	label *live.Value[string]
	apps  *live.Value[map[chat.AppID]*app]
	log   *slog.Logger
	// publicURL is empty unless the owner has set it.
	publicURL string

	member *cluster.Member
	// begun holds the ids of the deliveries that this process has begun and not finished.
	begun sync.Map
}

// app is a surface connection with what its threads share.
type app struct {
	surface.Surface
	scheduler *scheduler
	cues      cues
	current   context.Context
	retire    context.CancelFunc
}

// New returns an outbox that has no apps yet.
func New(s *store.Store, member *cluster.Member, kept *files.Manager, publicURL string, log *slog.Logger) *Outbox {
	o := &Outbox{store: s, member: member, files: kept, label: live.Of(""), apps: live.Of(map[chat.AppID]*app{}), log: log, publicURL: publicURL}
	o.Lanes = cluster.NewLanes("outbox", o, log)
	return o
}

// Configure sets the apps, and the label that opens every message.
func (o *Outbox) Configure(apps surface.Apps, label string) {
	before, now := o.apps.Get(), map[chat.AppID]*app{}
	for id, a := range apps {
		if now[id] = before[id]; now[id] == nil || now[id].Surface != a.Surface {
			now[id] = &app{Surface: a.Surface, scheduler: newScheduler(a.Surface.Limits())}
			now[id].current, now[id].retire = context.WithCancel(context.Background())
		}
	}
	o.label.Set(label)
	o.apps.Set(now)
	for id, a := range before {
		// One that is taken away finishes what it is sending. One that is replaced, as for a new token, hands over.
		if now[id] != nil && now[id] != a {
			a.retire()
		}
	}
}

// Answer owes the thread of m whatever the turn says. Answers in one thread go out in order.
func (o *Outbox) Answer(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, turn chat.TurnID) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverAnswer, TurnID: turn})
}

// Notice owes the thread of m a line by Parley. It does not wait for a running answer.
func (o *Outbox) Notice(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, text string, buttons ...chat.Button) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverNotice, Remark: text, Buttons: store.AsJSON(buttons)})
}

// Message owes the thread of m some Markdown by the agent.
func (o *Outbox) Message(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, markdown string) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverMessage, Remark: markdown})
}

// PrivateAnswer owes the DM of m a sealed turn's answer.
func (o *Outbox) PrivateAnswer(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, turn chat.TurnID) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverPrivately, TurnID: turn, Lane: string(store.DeliverAnswer)})
}

// PrivateNotice owes the sender of m a private line. Where the surface has no private reply, nothing is posted.
func (o *Outbox) PrivateNotice(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, text string, buttons ...chat.Button) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverPrivateNotice, Remark: text, Buttons: store.AsJSON(buttons)})
}

// File owes the thread of m an upload, after the answer under way.
func (o *Outbox) File(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, id string) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverFile, Remark: id, Lane: string(store.DeliverAnswer)})
}

// add takes in Lane the kind whose order the delivery shares, if that is not its own.
func (o *Outbox) add(ctx context.Context, tx *store.Tx, m chat.Inbound, d store.AddDeliveryParams) error {
	if m.Thread.Surface == chat.API {
		return nil
	}
	m.Text, m.About, m.Files = "", "", nil
	d.ID, d.Message, d.CreatedAt = cmp.Or(d.ID, store.NewID()), store.AsJSON(m), store.Now()
	d.Lane, d.Remark = store.Lane(d.App, m.Thread)+" "+cmp.Or(d.Lane, string(d.Kind)), store.Text(d.Remark)
	if err := tx.AddDelivery(ctx, d); err != nil {
		return fmt.Errorf("add delivery: %w", err)
	}
	o.Lanes.NotifyAfter(tx, d.Lane)
	return nil
}

// Pending implements cluster.Work.
func (o *Outbox) Pending(ctx context.Context) ([]string, error) { return o.store.OwedLanes(ctx) }

// Do implements cluster.Work. It makes a lane's deliveries one after another.
func (o *Outbox) Do(ctx context.Context, lane string, _ <-chan struct{}) error {
	for ctx.Err() == nil {
		d, err := o.store.NextDelivery(ctx, lane)
		if store.NotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		// An app that was taken out of the configuration gets what it is owed if it comes back.
		a, ok := o.apps.Get()[d.App]
		hold := o.member.Duty(cluster.App(d.App))
		if !ok || hold == nil {
			return nil
		}
		var failure string
		err = panics.Catch(func() error { return o.deliver(ctx, a, hold, d) })
		crashed := panics.Is(err)
		switch {
		case err == nil:
		case a.current.Err() != nil:
			continue
		case crashed:
			// Another try would panic again, and hold up the rest of the lane for ever.
			o.log.Error("a message is given up", "app", d.App, "turn", d.TurnID, "err", err)
			failure = "something went wrong in Parley"
		default:
			refusal, ok := errors.AsType[*surface.Error](err)
			if !ok || ctx.Err() != nil {
				return err
			}
			o.log.Error("the surface refused a message for good", "app", d.App, "turn", d.TurnID, "err", err)
			failure = refusal.Error()
		}
		err = o.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			// A whisper must stay private, and a notice about a notice could go on for ever.
			if crashed && d.Kind != store.DeliverPrivateNotice && d.Kind != store.DeliverNotice {
				if err := o.Notice(ctx, tx, d.App, d.Message.V, notShown); err != nil {
					return err
				}
			}
			return tx.FinishDelivery(ctx, d.ID, failure, d.Revision)
		})
		if err != nil {
			return err
		}
		o.begun.Delete(d.ID)
	}
	return nil
}

// deliver returns a *surface.Error when the surface will never take the delivery.
func (o *Outbox) deliver(ctx context.Context, a *app, hold *cluster.Assignment, d store.Delivery) error {
	ctx, cancel := hold.Bind(ctx)
	defer cancel()
	defer context.AfterFunc(a.current, cancel)()
	ctx = surface.For(ctx, surface.Writing, d.Message.V.Thread)
	// Any other may have a post on screen that no row records.
	_, again := o.begun.LoadOrStore(d.ID, true)
	untried := !again && d.Term == hold.Term && d.Revision == 0
	switch d.Kind {
	case store.DeliverPrivateNotice:
		return o.whisper(ctx, a, d)
	case store.DeliverFile:
		return o.upload(ctx, a, d)
	}
	w := &writer{
		app: a, appID: d.App, store: o.store, id: d.ID, to: d.Message.V.Address,
		guard: surface.PostGuard{Surface: a.Surface, To: d.Message.V.Address, Since: d.CreatedAt.Time, MayHaveLanded: !untried},
		log:   o.log.With("app", d.App, "turn", d.TurnID),
	}
	if !untried {
		// An earlier holder's last post may still be on its way.
		w.retryAt = hold.Since.Add(surface.LandingTime)
		if err := w.recall(ctx); err != nil {
			return err
		}
	}
	switch d.Kind {
	case store.DeliverNotice:
		return w.run(ctx, notice(o.lines(a, d)))
	case store.DeliverMessage:
		parts, _ := markdown.SplitUpTo(maxParts, d.Remark, a.Fits)
		return w.run(ctx, notice(bodies(o.label.Get(), parts)))
	case store.DeliverAsk:
		src, err := o.askSource(ctx, a, d)
		if err != nil {
			return err
		}
		return w.run(ctx, src)
	}
	ans, err := o.follow(ctx, a, d, !untried)
	if err != nil {
		return err
	}
	if len(w.parts) == 0 {
		w.askedAt = d.Message.V.SentAt
	}
	if untried && d.Kind == store.DeliverAnswer && streamable(d.Message.V) {
		w.stream.asked = &d.Message.V
	}
	defer ans.unwatch()
	defer ans.cue.close(func() bool {
		owed, _ := o.store.CountOwed(ctx, d.Lane)
		return owed > 1
	})
	return w.run(ctx, ans)
}

// Line is a message by Parley.
func (o *Outbox) Line(text string) chat.View { return chat.View{Label: o.label.Get(), Remark: text} }

func (o *Outbox) lines(a *app, d store.Delivery) (views []chat.View) {
	for _, part := range markdown.Split(d.Remark, a.Fits) {
		views = append(views, o.Line(part))
	}
	if len(views) > 0 {
		views[len(views)-1].Buttons = d.Buttons.V
	}
	return views
}

func (o *Outbox) whisper(ctx context.Context, a *app, d store.Delivery) error {
	w, ok := a.Surface.(surface.PrivateNotifier)
	if !ok {
		return nil
	}
	for _, view := range o.lines(a, d) {
		if err := surface.Repeat(ctx, (*surface.Error).Temporary, func() error { return w.NotifyPrivately(ctx, d.Message.V, view) }); err != nil {
			return surface.Classify(err)
		}
	}
	return nil
}
