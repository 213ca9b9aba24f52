package deliver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/store"
)

// Offer is what one of an ask's buttons stands for.
type Offer struct {
	Ask    string
	Action chat.Action
	// Choice is a choice's index.
	Choice string
}

const offerRef = "ask"

func (o Offer) ref() string {
	return strings.Join([]string{offerRef, o.Ask, string(o.Action), o.Choice}, ":")
}

// OpensForm reports whether it decides nothing by itself.
func (o Offer) OpensForm() bool {
	return o.Action == chat.Edit || o.Action == chat.Answer && o.Choice == ""
}

// ParseOffer reads a button's Ref.
func ParseOffer(ref string) (o Offer, ok bool) {
	parts := strings.Split(ref, ":")
	if len(parts) != 4 || parts[0] != offerRef {
		return o, false
	}
	return Offer{parts[1], chat.Action(parts[2]), parts[3]}, true
}

// An ask's delivery is named after it.
const askPrefix = "ask/"

// AskPath is an ask's page in the console.
func AskPath(id string) string { return "/approvals/" + id }

// Ask owes the thread of m a question or an approval. An offer to share follows its answer.
func (o *Outbox) Ask(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, a event.Asked) error {
	d := store.AddDeliveryParams{ID: askPrefix + a.ID, App: app, Kind: store.DeliverAsk}
	if a.Sort == event.Share {
		d.Lane = string(store.DeliverAnswer)
	}
	return o.add(ctx, tx, m, d)
}

// Redraw brings an ask's message up to date.
func (o *Outbox) Redraw(ctx context.Context, tx *store.Tx, ask string) error {
	lane, err := tx.ReopenDelivery(ctx, askPrefix+ask)
	if store.NotFound(err) {
		return nil
	}
	o.Lanes.NotifyAfter(tx, lane)
	return err
}

// AwaitPost waits until an ask's message is on record, or ctx ends. It can be on screen a moment before that.
func (o *Outbox) AwaitPost(ctx context.Context, ask string) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		d, err := o.store.GetDelivery(ctx, askPrefix+store.Text(ask))
		if posts, _ := o.store.ListPosts(ctx, d.ID); err != nil || d.Done || len(posts) > 0 {
			return
		}
	}
}

// IsPostOf reports whether a message is the one that was posted for an ask.
func (o *Outbox) IsPostOf(ctx context.Context, q *store.Queries, ask string, app chat.AppID, channel string, id chat.MessageID) (bool, error) {
	d, err := q.GetDelivery(ctx, askPrefix+ask)
	if store.NotFound(err) {
		return false, nil
	}
	posts, postsErr := q.ListPosts(ctx, d.ID)
	return d.App == app && d.Message.V.Thread.Channel == channel && slices.Contains(posts, id), errors.Join(err, postsErr)
}

func (o *Outbox) askSource(ctx context.Context, a *app, d store.Delivery) (source, error) {
	row, err := o.store.GetAsk(ctx, strings.TrimPrefix(d.ID, askPrefix))
	if store.NotFound(err) {
		return notice{o.Line("This conversation was erased.")}, nil
	}
	var page string
	if o.publicURL != "" {
		page = o.publicURL + AskPath(row.ID)
	}
	v := drawAsk(o.Line(""), row, a.Limits(), page)
	if d.Message.V.Public && row.Asked.V.Sort != event.Question {
		// Nobody is to approve a call that they cannot see, so only the link to the console is left.
		v.Note, v.Facts, v.Footer, v.Buttons = "Approval needed", nil, "", nil
		// In a private channel no list has the approval, so the thread always names its page.
		v.Remark = "An operator can decide it in the console. " + o.publicURL + AskPath(row.ID)
		if row.Outcome.Valid {
			v.Note, v.Remark = "Approval", "It is "+string(row.Outcome.V.Outcome)+"."
		}
	}
	for i, b := range v.Buttons {
		if offer, _ := ParseOffer(b.Ref); a.Limits().Forms == chat.OnCard && offer.OpensForm() {
			v.Buttons[i].Form = new(o.FormOf(row))
		}
	}
	return notice{v}, err
}

func drawAsk(v chat.View, row store.Ask, limits chat.Limits, page string) chat.View {
	a := row.Asked.V
	v.Asks, v.Note, v.Facts = true, chat.Clip(a.Heading(), maxNote), facts(a, row.Outcome.V)
	lines := []string{a.Text}
	if a.Reason != "" {
		lines = append(lines, "Why it asks: "+a.Reason)
	}
	if row.Outcome.Valid {
		outcome := chat.Visible(row.Outcome.V.Say())
		if a.Sort == event.Share && row.Outcome.V.Outcome == event.Approved {
			outcome = "You shared it."
		}
		v.Note, v.Footer = cmp.Or(a.Tool, a.Heading()), chat.Clip(outcome, 2*maxFooter)
	} else {
		var ways string
		v.Buttons, ways = choices(a, limits, page)
		if row.Private && a.Open() {
			ways = "Use the button, since a reply here begins another conversation."
		}
		if row.Private && a.Sort == event.Question {
			ways = strings.TrimSpace(ways + " Only you and the agent get your answer, but the agent may repeat it.")
		}
		lines, v.Footer = append(lines, ways), deadline(a)
	}
	v.Remark = strings.Join(slices.DeleteFunc(lines, func(s string) bool { return s == "" }), "\n")
	return v
}

// facts shows the arguments as they run, which after an edit is not as they were asked.
func facts(a event.Asked, outcome event.Decided) (rows [][]chat.Fact) {
	edited := func(name string) bool {
		top, _, _ := strings.Cut(name, ".")
		return outcome.Changed[name] != nil || outcome.Changed[top] != nil
	}
	for _, arg := range a.Arguments {
		if !edited(arg.Name) {
			rows = append(rows, []chat.Fact{{Name: arg.Label(), Value: arg.Value, Warning: arg.Warning}})
		}
	}
	for _, name := range outcome.Fields() {
		value := cmp.Or(form.Shown(gjson.ParseBytes(outcome.Changed[name])), "(empty)")
		rows = append(rows, []chat.Fact{{Name: chat.Visible(name) + " (changed)", Value: chat.Clip(chat.Visible(value), 150)}})
	}
	return rows
}

func deadline(a event.Asked) string {
	at := a.Deadline.UTC().Format("15:04 UTC on 2 Jan")
	switch a.Sort {
	case event.Question:
		return "The agent waits until " + at + " · " + a.ID
	case event.Share:
		return "You can share it until " + at
	}
	return "Denied at " + at + " unless it is decided · " + a.ID
}

// choices gives an open ask's buttons, and words for what no button can do.
func choices(a event.Asked, limits chat.Limits, page string) (buttons []chat.Button, ways string) {
	add := func(label string, action chat.Action, choice string, tone chat.Tone) {
		buttons = append(buttons, chat.Button{Ref: Offer{a.ID, action, choice}.ref(), Label: label, Tone: tone})
	}
	elsewhere := "in the console, or with `parley approvals`"
	switch {
	case a.Sort == event.Share:
		add("Share in the thread", chat.Approve, "", chat.Primary)
	case len(a.Choices) > 0:
		for i, c := range a.Choices {
			add(c, chat.Answer, strconv.Itoa(i), "")
		}
	case a.Typed && limits.Forms < chat.AnyForm:
		ways = "Answer it " + elsewhere + "."
	case a.Sort == event.Question:
		add("Answer", chat.Answer, "", chat.Primary)
	case a.Confirm != "":
		add("Deny", chat.Deny, "", chat.Danger)
		ways = "Approving it takes a typed confirmation, " + elsewhere + "."
	default:
		if add("Approve", chat.Approve, "", chat.Primary); a.Editable && limits.Forms >= chat.AnyForm {
			add("Edit and approve", chat.Edit, "", "")
		} else if a.Editable {
			ways = "It can be edited " + elsewhere + "."
		}
		add("Deny", chat.Deny, "", chat.Danger)
	}
	if limits.Forms == chat.NoButtons {
		return nil, strings.TrimSpace(commands(a) + " " + ways + " " + page)
	}
	if page != "" && a.Sort != event.Share {
		buttons = append(buttons, chat.Button{Label: "Open in the console", URL: page})
	}
	return buttons, ways
}

func commands(a event.Asked) string {
	switch {
	case a.Typed:
		return ""
	case len(a.Choices) > 0:
		return "Reply with !answer and one of: " + strings.Join(a.Choices, ", ") + "."
	case a.Sort == event.Question:
		return "Reply with !answer and your answer."
	case a.Confirm != "":
		return "An operator can reply with !deny " + a.ID + "."
	}
	return "An operator can reply with !approve " + a.ID + " or !deny " + a.ID + "."
}
