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

// formRef begins the Ref of a form that a click has opened.
const formRef = "ask-form "

// Owns reports whether a button's or a form's Ref belongs to an ask.
func Owns(ref string) bool {
	_, ok := deliver.ParseOffer(ref)
	return ok || strings.HasPrefix(ref, formRef)
}

// answerField is the one field of a question that any text answers.
const answerField = "answer"

// Click takes a press of an ask's button.
func (s *Service) Click(ctx context.Context, app chat.AppID, by Actor, c chat.Click) chat.Response {
	offer, _ := deliver.ParseOffer(c.Ref)
	o := opening{Offer: offer, App: app, Channel: c.In.Thread.Channel, Message: c.Message}
	s.Outbox.AwaitPost(ctx, o.Ask)
	var response chat.Response
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		row, err := s.posted(ctx, tx, by, o)
		if err != nil {
			return err
		}
		if offer.OpensForm() && c.Values == nil {
			response.Form, err = openForm(ctx, tx, row, by, o)
			return err
		}
		decision, err := clicked(row, offer, c.Values)
		if err != nil {
			return err
		}
		_, err = s.Decide(ctx, tx, row.ID, by, decision)
		return err
	})
	if err != nil {
		return s.refuse(err)
	}
	return response
}

// clicked is the decision that a button makes. values are those of a form that is on the button's own card.
func clicked(row store.Ask, offer deliver.Offer, values chat.Values) (chat.Decision, error) {
	if offer.OpensForm() {
		return Filled(row, offer.Action, values)
	}
	decision := chat.Decision{Action: offer.Action}
	choices := row.Asked.V.Choices
	if n, _ := strconv.Atoi(offer.Choice); offer.Action == chat.Answer && 0 <= n && n < len(choices) {
		decision.Text = choices[n]
	}
	return decision, nil
}

// posted finds the ask, if the click was on the message that Parley posted for it.
func (s *Service) posted(ctx context.Context, tx *store.Tx, by Actor, o opening) (store.Ask, error) {
	row, err := Find(ctx, tx.Queries, o.Ask, by)
	if err != nil {
		return row, err
	}
	own, err := s.Outbox.IsPostOf(ctx, tx.Queries, o.Ask, o.App, o.Channel, o.Message)
	if err != nil {
		return row, err
	}
	if !own {
		return row, Refusal("Those buttons count only on the message that Parley posted for them.")
	}
	return row, offered(row.Asked.V, o.Action, "")
}

func openForm(ctx context.Context, tx *store.Tx, row store.Ask, by Actor, o opening) (*chat.Form, error) {
	record, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	f := ShownForm(row)
	token, err := tx.Issue(ctx, store.Form, string(by.Identities[0]), string(record), formFor)
	f.Ref = formRef + token
	return &f, err
}

// ShownForm is the form on which an ask is edited or answered.
func ShownForm(row store.Ask) chat.Form {
	a := row.Asked.V
	derived := FormOf(row)
	switch {
	case a.Open():
		field := chat.Field{Name: answerField, Label: "Your answer", Kind: chat.Paragraph}
		return chat.Form{Title: "Answer", Submit: "Answer", Intro: a.Text, Fields: []chat.Field{field}}
	case a.Sort == event.Question:
		return chat.Form{Title: "Answer", Submit: "Answer", Intro: a.Text, Fields: derived.Fields}
	}
	intro := a.Tool + " runs with what you enter here."
	f := chat.Form{Title: "Edit and approve", Submit: "Approve", Intro: intro, Fields: derived.Fields}
	if len(derived.Kept) > 0 {
		f.Intro += " These keep their values: " + chat.Clip(chat.Visible(strings.Join(derived.Kept, ", ")), 1000) + "."
	}
	return f
}

// Filled is the decision that a whole form makes. The error is a Refusal if it is another form.
func Filled(row store.Ask, action chat.Action, values chat.Values) (chat.Decision, error) {
	fields := ShownForm(row).Fields
	missing := func(f chat.Field) bool {
		_, has := values[f.Name]
		return !has
	}
	if len(fields) != len(values) || slices.ContainsFunc(fields, missing) {
		return chat.Decision{}, Refusal("That is not the form that was opened, so it decides nothing.")
	}
	if row.Asked.V.Open() {
		return chat.Decision{Action: action, Text: strings.Join(values[answerField], "\n")}, nil
	}
	return chat.Decision{Action: action, Values: values}, nil
}

// Fill takes a form that Click opened.
func (s *Service) Fill(ctx context.Context, app chat.AppID, by Actor, sent chat.Submission) chat.Response {
	var outcome event.Decided
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		o, err := openingOf(ctx, tx, app, by, sent.Ref)
		if err != nil {
			return err
		}
		row, err := s.posted(ctx, tx, by, o)
		if err != nil {
			return err
		}
		decision, err := Filled(row, o.Action, sent.Values)
		if err != nil {
			return err
		}
		outcome, err = s.Decide(ctx, tx, o.Ask, by, decision)
		return err
	})
	if problems, ok := errors.AsType[form.Problems](err); ok {
		return chat.Response{Problems: problems}
	}
	if err != nil {
		return s.refuse(err)
	}
	return chat.Response{Say: chat.Clip(outcome.Say(), 1000)}
}

// openingOf finds the click that opened a form, if it was this person's in this app.
func openingOf(ctx context.Context, tx *store.Tx, app chat.AppID, by Actor, ref string) (opening, error) {
	var o opening
	ticket, err := tx.Ticket(ctx, store.Form, strings.TrimPrefix(ref, formRef))
	if store.NotFound(err) {
		return o, Refusal("That form is over an hour old, or did not come from the message's button. " +
			"Press the button again.")
	}
	if err != nil {
		return o, err
	}
	err = json.Unmarshal([]byte(ticket.Detail), &o)
	if err != nil || chat.Identity(ticket.Holder) != by.Identities[0] || o.App != app {
		return o, Refusal("That form was opened by someone else, or somewhere else. Press the button for your own.")
	}
	return o, nil
}

func (s *Service) refuse(err error) chat.Response {
	if say, ok := MessageOf(err); ok {
		return chat.Response{Say: say}
	}
	s.Log.Error("cannot take a decision", "err", err)
	return chat.Response{Say: "Something went wrong in Parley, so nothing was decided. Try again."}
}

// AnsweredBy finds the question that a message answers just by being sent. ok is false if there is none.
func (s *Service) AnsweredBy(
	ctx context.Context, q *store.Queries, c chat.ConversationID, m chat.Inbound,
) (id string, by Actor, ok bool, _ error) {
	open, err := Waiting(ctx, q, c)
	if err != nil {
		return "", by, false, err
	}
	// A private question is not in the thread, unless the thread is a stream that each reads for themselves.
	open = slices.DeleteFunc(open, func(row store.Ask) bool {
		return !row.Asked.V.Open() || !row.CreatedAt.Before(m.SentAt) || row.Private && m.Thread.Surface != chat.API
	})
	if len(open) == 0 || len(m.Files) > 0 || strings.TrimSpace(m.Text) == "" {
		return "", by, false, nil
	}
	first := open[0]
	fromAnother := func(row store.Ask) bool { return row.ConversationID != first.ConversationID }
	if first.ConversationID != c && slices.ContainsFunc(open, fromAnother) {
		// Several children are asking, and the message does not say which it is for.
		return "", by, false, nil
	}
	by, err = s.Actor(ctx, q, m.Sender, m.Thread.Surface, "")
	if err != nil {
		return "", by, false, err
	}
	// The inbox lets no message through whose sender is not served.
	by.Served = true
	return first.ID, by, by.May(first) == nil, nil
}
