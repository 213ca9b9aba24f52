package deliver

import (
	"cmp"
	"context"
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

// OpensForm reports whether the button only opens a form, and decides nothing by itself.
func (o Offer) OpensForm() bool {
	return o.Action == chat.Edit || o.Action == chat.Answer && o.Choice == ""
}

// ParseOffer reads a button's Ref.
func ParseOffer(ref string) (o Offer, ok bool) {
	parts := strings.Split(ref, ":")
	if len(parts) != 4 || parts[0] != offerRef {
		return o, false
	}
	return Offer{Ask: parts[1], Action: chat.Action(parts[2]), Choice: parts[3]}, true
}

// askPrefix and an ask's id make up the id of its delivery.
const askPrefix = "ask/"

// AskPath is an ask's page in the console.
func AskPath(id string) string { return "/approvals/" + id }

// Ask owes the thread of m a question or an approval. An offer to share follows its answer.
func (o *Outbox) Ask(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, a event.Asked) error {
	d := store.AddDeliveryParams{ID: askPrefix + a.ID, App: app, Kind: store.DeliverAsk}
	if a.Sort == event.Share {
		d.Lane = answerLane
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

// AwaitPost waits until an ask's message is on record, or ctx ends. The message can be on screen a moment earlier.
func (o *Outbox) AwaitPost(ctx context.Context, ask string) {
	o.awaitPost(ctx, askPrefix+store.Text(ask))
}

func (o *Outbox) awaitPost(ctx context.Context, delivery string) {
	for ctx.Err() == nil {
		d, err := o.store.GetDelivery(ctx, delivery)
		if err != nil || d.Done {
			return
		}
		if posts, _ := o.store.ListPosts(ctx, d.ID); len(posts) > 0 {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// IsPostOf reports whether a message is the one that was posted for an ask.
func (o *Outbox) IsPostOf(
	ctx context.Context, q *store.Queries, ask string, app chat.AppID, channel string, id chat.MessageID,
) (bool, error) {
	return isPostOf(ctx, q, askPrefix+ask, app, channel, id)
}

func isPostOf(
	ctx context.Context, q *store.Queries, delivery string, app chat.AppID, channel string, id chat.MessageID,
) (bool, error) {
	d, err := q.GetDelivery(ctx, delivery)
	if store.NotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	posts, err := q.ListPosts(ctx, d.ID)
	if err != nil {
		return false, err
	}
	postedIn, err := q.ChannelNow(ctx, d.Message.V.Thread.Surface, d.Message.V.Thread.Channel)
	return d.App == app && postedIn == channel && slices.Contains(posts, id), err
}

// askSource draws an ask as it stands.
func (o *Outbox) askSource(ctx context.Context, a *app, d store.Delivery) (source, error) {
	row, err := o.store.GetAsk(ctx, strings.TrimPrefix(d.ID, askPrefix))
	if store.NotFound(err) {
		return notice{o.Line(sayErased)}, nil
	}
	if err != nil {
		return nil, err
	}
	if d.Message.V.Public && row.Asked.V.KeptFromOutsiders() {
		return notice{o.drawForOutsiders(row)}, nil
	}
	var page string
	if o.publicURL != "" {
		page = o.publicURL + AskPath(row.ID)
	}
	v := drawAsk(o.Line(""), row, a.Limits(), page)
	for i, b := range v.Buttons {
		if offer, _ := ParseOffer(b.Ref); a.Limits().Forms == chat.OnCard && offer.OpensForm() {
			v.Buttons[i].Form = new(o.FormOf(row))
		}
	}
	return notice{v}, nil
}

// drawForOutsiders draws an approval without its details. Nobody is to approve a call that they cannot see, so the
// buttons go too. In a private channel no list has the approval, so its page is named even without a public URL.
func (o *Outbox) drawForOutsiders(row store.Ask) chat.View {
	v := o.Line("An operator can decide it in the console. " + o.publicURL + AskPath(row.ID))
	v.Asks = true
	v.Note = "Approval needed"
	if row.Outcome.Valid {
		v.Note = "Approval"
		v.Remark = "It is " + string(row.Outcome.V.Outcome) + "."
	}
	return v
}

func drawAsk(v chat.View, row store.Ask, limits chat.Limits, page string) chat.View {
	a := row.Asked.V
	v.Asks = true
	v.Note = chat.Clip(a.Heading(), maxNote)
	v.Facts = facts(a, row.Outcome.V)
	lines := []string{a.Text}
	if a.Reason != "" {
		lines = append(lines, "Why it asks: "+a.Reason)
	}
	if a.Cover != nil && !row.Outcome.Valid {
		lines = append(lines, a.Cover.Offer())
	}
	if row.Outcome.Valid {
		outcome := chat.Visible(row.Outcome.V.Say())
		if a.Sort == event.Share && row.Outcome.V.Outcome == event.Approved {
			outcome = "You shared it."
		}
		if a.Sort == event.Note {
			v.Note, outcome = "Note", noteOutcome(row.Outcome.V)
		}
		if row.Outcome.V.Allowed != nil {
			// The cover may be too long for the footer.
			lines = append(lines, outcome+" To end that, send !revoke "+a.ID+".")
			outcome = ""
		}
		if a.Tool != "" {
			v.Note = a.Named(a.Tool)
		}
		if a.Sort == event.Schedule {
			v.Note, outcome = "Schedule", scheduleOutcome(row.Outcome.V)
		}
		v.Footer = chat.Clip(outcome, 2*maxFooter)
	} else {
		var ways string
		v.Buttons, ways = choices(a, limits, page)
		if limits.Forms == chat.NoButtons {
			v.Replies = replies(a)
		}
		if row.Private && a.Open() {
			ways = "Use the button, since a reply here begins another conversation."
		}
		if row.Private && a.Sort == event.Question {
			ways = strings.TrimSpace(ways + " Only you and the agent get your answer, but the agent may repeat it.")
		}
		lines = append(lines, ways)
		v.Footer = deadline(a)
	}
	v.Remark = strings.Join(slices.DeleteFunc(lines, func(s string) bool { return s == "" }), "\n")
	return v
}

func noteOutcome(d event.Decided) string {
	if d.Outcome == event.Approved {
		return "Saved as note " + d.ID + ". !notes lists, changes and removes notes."
	}
	return "Not saved."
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
		fact := chat.Fact{Name: chat.Visible(name) + " (changed)", Value: chat.Clip(chat.Visible(value), 150)}
		rows = append(rows, []chat.Fact{fact})
	}
	return rows
}

func scheduleOutcome(d event.Decided) string {
	if d.Outcome == event.Approved {
		return "Set as schedule " + d.ID + ". !schedules lists, pauses, runs and removes schedules."
	}
	return "Not set."
}

func deadline(a event.Asked) string {
	at := a.Deadline.UTC().Format("15:04 UTC on 2 Jan")
	switch a.Sort {
	case event.Question:
		return "The agent waits until " + at + " · " + a.ID
	case event.Note:
		return "It can be saved until " + at + " · " + a.ID
	case event.Share:
		return "You can share it until " + at
	case event.Schedule:
		return "It can be set until " + at + " · " + a.ID
	case event.RefusedHost:
		return "An operator can allow it until " + at + " · " + a.ID
	}
	return "Denied at " + at + " unless it is decided · " + a.ID
}

const allowLabel = "Allow for this thread"

// choices gives an open ask's buttons, and words for what no button can do.
func choices(a event.Asked, limits chat.Limits, page string) (buttons []chat.Button, ways string) {
	add := func(label string, action chat.Action, choice string, tone chat.Tone) {
		offer := Offer{Ask: a.ID, Action: action, Choice: choice}
		buttons = append(buttons, chat.Button{Ref: offer.ref(), Label: label, Tone: tone})
	}
	elsewhere := "in the console, or with `parley approvals`"
	switch {
	case a.Sort == event.Share:
		add("Share in the thread", chat.Approve, "", chat.Primary)
	case a.Sort == event.RefusedHost:
		add(allowLabel, chat.Allow, "", "")
	case a.Sort == event.Note:
		add("Save", chat.Approve, "", chat.Primary)
		add("Don't save", chat.Deny, "", "")
	case len(a.Choices) > 0:
		for i, c := range a.Choices {
			add(c, chat.Answer, strconv.Itoa(i), "")
		}
	case a.Sort == event.Schedule:
		add("Set", chat.Approve, "", chat.Primary)
		add("Don't set", chat.Deny, "", "")
	case a.Typed && limits.Forms < chat.AnyForm:
		ways = "Answer it " + elsewhere + "."
	case a.Sort == event.Question:
		add("Answer", chat.Answer, "", chat.Primary)
	case a.Confirm != "":
		add("Deny", chat.Deny, "", chat.Danger)
		ways = "Approving it takes a typed confirmation, " + elsewhere + "."
	default:
		add("Approve", chat.Approve, "", chat.Primary)
		if a.Cover != nil {
			add(allowLabel, chat.Allow, "", "")
		}
		if a.Editable && limits.Forms >= chat.AnyForm {
			add("Edit and approve", chat.Edit, "", "")
		} else if a.Editable {
			ways = "It can be edited " + elsewhere + "."
		}
		add("Deny", chat.Deny, "", chat.Danger)
	}
	if limits.Forms == chat.NoButtons {
		return nil, strings.TrimSpace(commands(a) + " " + ways + " " + page)
	}
	if page != "" && !a.Sort.IsOffer() {
		buttons = append(buttons, chat.Button{Label: "Open in the console", URL: page})
	}
	return buttons, ways
}

// commands says how to decide an ask on a surface that has no buttons.
func commands(a event.Asked) string {
	switch {
	case a.Typed:
		return ""
	case len(a.Choices) > 0:
		return "Reply with !answer and one of: " + strings.Join(a.Choices, ", ") + "."
	case a.Sort == event.Question:
		return "Reply with !answer and your answer."
	case a.Sort == event.Schedule:
		return "To set that, reply with !approve " + a.ID + "."
	case a.Sort == event.Note:
		return "To save that, reply with !approve " + a.ID + "."
	case a.Confirm != "":
		return "An operator can reply with !deny " + a.ID + "."
	case a.Cover != nil:
		return "An operator can reply with !approve " + a.ID + ", !allow " + a.ID + " or !deny " + a.ID + "."
	}
	return "An operator can reply with !approve " + a.ID + " or !deny " + a.ID + "."
}

// replies are the commands that decide an ask with no more words. Each has its id, and so decides no later one.
func replies(a event.Asked) (all []chat.Reply) {
	switch {
	case a.Typed, a.Confirm != "":
		return nil
	case a.Sort == event.Question:
		for _, choice := range a.Choices {
			all = append(all, chat.Reply{Label: choice, Text: "!answer " + a.ID + " " + choice})
		}
		return all
	}
	all = append(all, chat.Reply{Label: "Approve", Text: "!approve " + a.ID})
	if a.Cover != nil {
		all = append(all, chat.Reply{Label: allowLabel, Text: "!allow " + a.ID})
	}
	return append(all, chat.Reply{Label: "Deny", Text: "!deny " + a.ID})
}
