// Package deliver brings a surface to the state that a conversation's log calls for.
// Each message has one writer, and each app one scheduler.
package deliver

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/pipeline/files"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
)

// Outbox holds what is owed to the surfaces, and sends it.
type Outbox struct {
	Lanes *cluster.Lanes
	// FormOf is the form on which an ask is edited or answered.
	FormOf func(store.Ask) chat.Form
	Agents *live.Value[agent.Set]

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
	agent       chat.AgentID
	scheduler   *scheduler
	statusLines statusLines
	// current ends, through retire, when a new connection replaces this one.
	current context.Context
	retire  context.CancelFunc
}

// New returns an outbox that has no apps yet.
func New(s *store.Store, member *cluster.Member, kept *files.Manager, publicURL string, log *slog.Logger) *Outbox {
	o := &Outbox{
		store:     s,
		member:    member,
		files:     kept,
		label:     live.Of(""),
		apps:      live.Of(map[chat.AppID]*app{}),
		log:       log,
		publicURL: publicURL,
	}
	o.Lanes = cluster.NewLanes("outbox", o, log)
	return o
}

func newApp(of surface.App) *app {
	a := &app{Surface: of.Surface, agent: of.Agent, scheduler: newScheduler(of.Surface.Limits())}
	a.current, a.retire = context.WithCancel(context.Background())
	return a
}

// Configure sets the apps, and the label that opens every message.
func (o *Outbox) Configure(apps surface.Apps, label string) {
	before := o.apps.Get()
	now := map[chat.AppID]*app{}
	for id, configured := range apps {
		a := before[id]
		if a == nil || a.Surface != configured.Surface {
			a = newApp(configured)
		}
		now[id] = a
	}
	o.label.Set(label)
	o.apps.Set(now)
	for id, a := range before {
		// An app that is taken away finishes what it is sending. An app that is replaced, as for a new token, hands over.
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
func (o *Outbox) Notice(
	ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, text string, buttons ...chat.Button,
) error {
	d := store.AddDeliveryParams{App: app, Kind: store.DeliverNotice, Remark: text, Buttons: store.AsJSON(buttons)}
	return o.add(ctx, tx, m, d)
}

// Preface is a Notice that goes out before the answer which is owed next.
func (o *Outbox) Preface(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, text string) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverNotice, Remark: text, Lane: answerLane})
}

// Message owes the thread of m some Markdown by the agent.
func (o *Outbox) Message(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, markdown string) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverMessage, Remark: markdown})
}

// PrivateAnswer owes the DM of m a private turn's answer.
func (o *Outbox) PrivateAnswer(
	ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, turn chat.TurnID,
) error {
	d := store.AddDeliveryParams{App: app, Kind: store.DeliverPrivately, TurnID: turn, Lane: answerLane}
	return o.add(ctx, tx, m, d)
}

// PrivateNotice owes the sender of m a private line. Where the surface has no private reply, nothing is posted.
func (o *Outbox) PrivateNotice(
	ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, text string, buttons ...chat.Button,
) error {
	d := store.AddDeliveryParams{App: app, Kind: store.DeliverPrivateNotice, Remark: text, Buttons: store.AsJSON(buttons)}
	return o.add(ctx, tx, m, d)
}

// Decline is the Notice for a message that gets no other answer.
func (o *Outbox) Decline(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, text string) error {
	if o.awaitsReply(app) {
		return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverRefusal, Remark: text})
	}
	return o.Notice(ctx, tx, app, m, text)
}

func (o *Outbox) awaitsReply(app chat.AppID) bool {
	a, configured := o.apps.Get()[app]
	return configured && a.Limits().AwaitsReply
}

// TurnAway is the PrivateNotice for a message that gets no other answer. On a surface that awaits a reply it goes to
// the thread, without its buttons, so the text must be fit for all who are there.
func (o *Outbox) TurnAway(
	ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, text string, buttons ...chat.Button,
) error {
	if o.awaitsReply(app) {
		return o.Decline(ctx, tx, app, m, text)
	}
	return o.PrivateNotice(ctx, tx, app, m, text, buttons...)
}

// File owes the thread of m an upload, after the answer under way.
func (o *Outbox) File(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, id string) error {
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverFile, Remark: id, Lane: answerLane})
}

// answerLane puts a delivery in line with its thread's answers.
const answerLane = string(store.DeliverAnswer)

// add stores a delivery. Each kind has its own lane in a thread, unless d.Lane names another kind's.
func (o *Outbox) add(ctx context.Context, tx *store.Tx, m chat.Inbound, d store.AddDeliveryParams) error {
	if m.Thread.Surface == chat.API {
		return nil
	}
	m.Text, m.About, m.Files = "", "", nil
	d.ID = cmp.Or(d.ID, store.NewID())
	d.Message = store.AsJSON(m)
	d.CreatedAt = store.Now()
	d.Lane = cmp.Or(d.Lane, string(d.Kind))
	if d.Lane == answerLane && m.Child != "" {
		// A child's turn runs beside its parent's, whose answer must not wait for it.
		d.Lane += " " + surface.Digest(m.Child)
	}
	d.Lane = store.Lane(d.App, m.Thread) + " " + d.Lane
	if d.Kind == store.DeliverNotice || d.Kind == store.DeliverRefusal {
		d.Remark = m.Named(d.Remark)
	}
	d.Remark = store.Text(d.Remark)
	if err := tx.AddDelivery(ctx, d); err != nil {
		return fmt.Errorf("add delivery: %w", err)
	}
	o.Lanes.NotifyAfter(tx, d.Lane)
	return nil
}

// Line is a message by Parley.
func (o *Outbox) Line(text string) chat.View { return chat.View{Label: o.label.Get(), Remark: text} }
