package ask

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/pipeline/deliver"
	"parley/internal/store"
)

// formFor is how long a form counts after the click that opened it.
const formFor = time.Hour

// opening is the click that opened a form. The form holds only the token of this record.
type opening struct {
	deliver.Offer
	App     chat.AppID
	Channel string
	Message chat.MessageID
}

// formRef begins the Ref of such a form.
const formRef = "ask-form "

// Owns reports whether a button's or a form's Ref is the desk's.
func Owns(ref string) bool {
	_, ok := deliver.ParseOffer(ref)
	return ok || strings.HasPrefix(ref, formRef)
}

// answerField is the one field of a question that any text answers.
const answerField = "answer"

// Click takes a press of an ask's button.
func (d *Service) Click(ctx context.Context, app chat.AppID, by Actor, c chat.Click) chat.Response {
	offer, _ := deliver.ParseOffer(c.Ref)
	o := opening{offer, app, c.In.Thread.Channel, c.Message}
	d.Outbox.AwaitPost(ctx, o.Ask)
	var response chat.Response
	err := d.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		row, err := d.posted(ctx, tx, by, o)
		if err != nil {
			return err
		}
		choices, decision := row.Asked.V.Choices, Decision{Action: o.Action}
		switch n, _ := strconv.Atoi(o.Choice); {
		case o.OpensForm() && c.Values == nil:
			response.Form, err = openForm(ctx, tx, row, by, o)
			return err
		case o.OpensForm():
			if decision, err = Filled(row, o.Action, c.Values); err != nil {
				return err
			}
		case o.Action == chat.Answer && 0 <= n && n < len(choices):
			decision.Text = choices[n]
		}
		_, err = d.Decide(ctx, tx, row.ID, by, decision)
		return err
	})
	if err != nil {
		return d.refuse(err)
	}
	return response
}

// posted finds the ask, if the click was on the message that Parley posted for it.
func (d *Service) posted(ctx context.Context, tx *store.Tx, by Actor, o opening) (store.Ask, error) {
	row, err := Find(ctx, tx.Queries, o.Ask, by)
	if err != nil {
		return row, err
	}
	if own, err := d.Outbox.IsPostOf(ctx, tx.Queries, o.Ask, o.App, o.Channel, o.Message); !own {
		return row, errors.Join(err, Refusal("Those buttons count only on the message that Parley posted for them."))
	}
	return row, offered(row.Asked.V, o.Action, "")
}

func openForm(ctx context.Context, tx *store.Tx, row store.Ask, by Actor, o opening) (*chat.Form, error) {
	record, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	f := Shown(row)
	token, err := tx.Issue(ctx, store.Form, string(by.Identities[0]), string(record), formFor)
	f.Ref = formRef + token
	return &f, err
}

// Shown is the form on which an ask is edited or answered.
func Shown(row store.Ask) chat.Form {
	a, derived := row.Asked.V, FormOf(row)
	switch {
	case a.Open():
		return chat.Form{Title: "Answer", Submit: "Answer", Intro: a.Text, Fields: []chat.Field{{Name: answerField, Label: "Your answer", Kind: chat.Paragraph}}}
	case a.Sort == event.Question:
		return chat.Form{Title: "Answer", Submit: "Answer", Intro: a.Text, Fields: derived.Fields}
	}
	f := chat.Form{Title: "Edit and approve", Submit: "Approve", Intro: a.Tool + " runs with what you enter here.", Fields: derived.Fields}
	if len(derived.Kept) > 0 {
		f.Intro += " These keep their values: " + chat.Clip(chat.Visible(strings.Join(derived.Kept, ", ")), 1000) + "."
	}
	return f
}

// Filled is the decision that a whole form makes. The error is a Refusal if it is another form.
func Filled(row store.Ask, action chat.Action, values chat.Values) (Decision, error) {
	fields := Shown(row).Fields
	if len(fields) != len(values) || slices.ContainsFunc(fields, func(f chat.Field) bool { _, has := values[f.Name]; return !has }) {
		return Decision{}, Refusal("That is not the form that was opened, so it decides nothing.")
	}
	if row.Asked.V.Open() {
		return Decision{Action: action, Text: strings.Join(values[answerField], "\n")}, nil
	}
	return Decision{Action: action, Values: values}, nil
}

// Fill takes a form that Click opened.
func (d *Service) Fill(ctx context.Context, app chat.AppID, by Actor, s chat.Submission) chat.Response {
	var outcome event.Decided
	err := d.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		ticket, err := tx.Ticket(ctx, store.Form, strings.TrimPrefix(s.Ref, formRef))
		var o opening
		switch {
		case store.NotFound(err):
			return Refusal("That form is over an hour old, or did not come from the message's button. Press the button again.")
		case err != nil:
			return err
		case json.Unmarshal([]byte(ticket.Detail), &o) != nil || chat.Identity(ticket.Holder) != by.Identities[0] || o.App != app:
			return Refusal("That form was opened by someone else, or somewhere else. Press the button for your own.")
		}
		row, err := d.posted(ctx, tx, by, o)
		if err != nil {
			return err
		}
		decision, err := Filled(row, o.Action, s.Values)
		if err == nil {
			outcome, err = d.Decide(ctx, tx, o.Ask, by, decision)
		}
		return err
	})
	if problems, ok := errors.AsType[form.Problems](err); ok {
		return chat.Response{Problems: problems}
	} else if err != nil {
		return d.refuse(err)
	}
	return chat.Response{Say: chat.Clip(outcome.Say(), 1000)}
}

func (d *Service) refuse(err error) chat.Response {
	if say, ok := Said(err); ok {
		return chat.Response{Say: say}
	}
	d.Log.Error("cannot take a decision", "err", err)
	return chat.Response{Say: "Something went wrong in Parley, so nothing was decided. Try again."}
}

// AnsweredBy finds the question that a message answers just by being sent. ok is false if there is none.
func (d *Service) AnsweredBy(ctx context.Context, q *store.Queries, c chat.ConversationID, m chat.Inbound) (id string, by Actor, ok bool, _ error) {
	open, err := Waiting(ctx, q, c)
	// A private question is not in the thread, unless the thread is a stream that each reads for themselves.
	i := slices.IndexFunc(open, func(row store.Ask) bool {
		return row.Asked.V.Open() && row.CreatedAt.Before(m.SentAt) && (!row.Private || m.Thread.Surface == chat.API)
	})
	if i < 0 || len(m.Files) > 0 || strings.TrimSpace(m.Text) == "" {
		return "", by, false, err
	}
	by, err = d.Actor(ctx, q, m.Sender, m.Thread.Surface, "")
	// The inbox lets no message through whose sender is not served.
	by.Served = true
	return open[i].ID, by, err == nil && by.May(open[i]) == nil, err
}
