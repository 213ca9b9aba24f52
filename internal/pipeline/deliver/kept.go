package deliver

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// KeptLine is one line about something that changes, such as a pull request. It reads "Name Title · Status".
// All of its words are plain text.
type KeptLine struct {
	// Key tells the line from the thread's other lines.
	Key string
	// Name links to URL.
	Name, URL string
	Title     string
	Status    string
	// Milestone marks a change that is worth a new message where the old one cannot be changed: on a surface that has
	// no edits, or after someone has deleted the line.
	Milestone bool
	// First is set on a line's first state.
	First bool
}

// With these limits a line fits one message on every surface, even if each character is escaped.
const (
	maxLineName   = 150
	maxLineTitle  = 200
	maxLineStatus = 300
	maxLineURL    = 280
)

// KeepLine owes the thread of m a line, which replaces any earlier line with the same key. It does not wait for a
// running answer. Of several changes that are still owed, only the newest is shown.
func (o *Outbox) KeepLine(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, line KeptLine) error {
	line.Name = m.Named(line.Name)
	if line.First {
		if err := o.oweLink(ctx, tx, app, chat.Inbound{Address: m.Address}, line); err != nil {
			return err
		}
	}
	return o.keep(ctx, tx, app, m, line.Key, line.markdown(), line.Milestone)
}

// keep owes the thread of m some Markdown, in place of any that has the same key.
func (o *Outbox) keep(
	ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, key, text string, milestone bool,
) error {
	// The row outlives other deliveries, so it holds nothing about the person who wrote m.
	m = chat.Inbound{Address: m.Address}
	text = store.Text(text)
	if !o.canEdit(app) {
		if !milestone {
			return nil
		}
		return o.Message(ctx, tx, app, m, text)
	}

	kind := store.DeliverLine
	if milestone {
		kind = store.DeliverMilestone
	}
	thread := store.Lane(app, m.Thread)
	id := "line/" + surface.Digest(thread+" "+key)
	revised, err := tx.ReviseLine(ctx, store.ReviseLineParams{
		ID: id, Remark: text, Kind: kind, Message: store.AsJSON(m), CreatedAt: store.Now(),
	})
	if err != nil {
		return fmt.Errorf("revise line: %w", err)
	}
	if revised == 0 {
		return o.add(ctx, tx, m, store.AddDeliveryParams{ID: id, App: app, Kind: kind, Remark: text, Lane: keptLane})
	}
	o.Lanes.NotifyAfter(tx, thread+" "+keptLane)
	return nil
}

// keptLane holds all of a thread's kept lines.
const keptLane = string(store.DeliverLine)

// canEdit is also true of an app that is out of the configuration, which gets the newest line if it comes back.
func (o *Outbox) canEdit(id chat.AppID) bool {
	a, configured := o.apps.Get()[id]
	if !configured {
		return true
	}
	_, edits := a.Surface.(surface.Editor)
	return edits
}

func (l KeptLine) markdown() string {
	name := plainWords(l.Name, maxLineName)
	if target, ok := linkTarget(l.URL); ok {
		name = link(name, target)
	}
	heading := strings.TrimSpace(name + " " + plainWords(l.Title, maxLineTitle))
	return joinNote(heading, plainWords(l.Status, maxLineStatus))
}

// link takes words and a target that have been escaped.
func link(words, target string) string {
	// Discord shows a backslash in a link's text, where "#" needs none.
	return "[" + strings.ReplaceAll(words, `\#`, "#") + "](" + target + ")"
}

func plainWords(text string, limit int) string {
	return surface.Escape(chat.Clip(oneLine(text), limit))
}

var targetEscaper = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", `\`, "%5C")

// linkTarget spells a web address so that nothing in it ends a link.
func linkTarget(address string) (target string, ok bool) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return "", false
	}
	target = targetEscaper.Replace(u.String())
	return target, len(target) <= maxLineURL
}

// keptSource reads a line anew before each call, so that a call that had to wait sends the newest text.
type keptSource struct {
	outbox *Outbox
	// read is the delivery as it was last read.
	read store.Delivery
}

func (s *keptSource) wanted(ctx context.Context) (screen, error) {
	d, err := s.outbox.store.GetDelivery(ctx, s.read.ID)
	if err != nil {
		return screen{}, err
	}
	s.read = d
	return screen{views: []chat.View{{Label: s.outbox.label.Get(), Body: d.Remark}}, final: true}, nil
}

func (*keptSource) grown() <-chan struct{} { return nil }

// writeKeptLine brings a line's message up to date.
func (o *Outbox) writeKeptLine(ctx context.Context, w *writer, d store.Delivery) error {
	w.unhurried = true
	w.editsOnly = d.Kind != store.DeliverMilestone
	src := &keptSource{outbox: o, read: d}
	err := w.run(ctx, src)
	if e, ok := errors.AsType[*surface.Error](err); ok && e.Fault == surface.Gone && w.editsOnly {
		// Someone has deleted the line, and it stays deleted until a milestone.
		return nil
	}
	if err != nil || src.read.Revision == d.Revision {
		return err
	}
	// The caller finishes only the revision that it read, and would send the newer one a second time.
	return o.finish(ctx, w.app, src.read, "", false)
}
