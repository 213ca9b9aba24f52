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
	"parley/internal/domain/route"
	"parley/internal/pipeline/notes"
	"parley/internal/store"
)

// Find returns an ask that is open and that this person may decide. The error may be a Refusal.
func Find(ctx context.Context, q *store.Queries, id string, by Actor) (store.Ask, error) {
	row, err := q.GetAsk(ctx, store.Text(id))
	switch {
	case store.NotFound(err), row.Private && !by.Is(row.Speaker):
		return row, ErrUnknown
	case err != nil:
		return row, err
	case row.Outcome.Valid:
		return row, tooLate(row.Outcome.V)
	case !time.Now().Before(row.DeadlineAt.Time):
		return row, Closed("That has expired.")
	}
	return row, by.May(row)
}

// Closed says that an ask has its outcome.
type Closed string

func (c Closed) Error() string { return string(c) }

func tooLate(outcome event.Decided) error {
	return Closed("That is closed already. " + chat.Clip(outcome.Say(), 300))
}

// MessageOf returns the words of an error that is meant for the person, and false for any other.
func MessageOf(err error) (string, bool) {
	_, refused := errors.AsType[Refusal](err)
	_, closed := errors.AsType[Closed](err)
	_, wrong := errors.AsType[form.Problems](err)
	if !refused && !closed && !wrong {
		return "", false
	}
	return err.Error(), true
}

// Decide closes an ask, unless another decision has. The error may be a Refusal, a Closed or a form.Problems.
func (s *Service) Decide(
	ctx context.Context, tx *store.Tx, id string, by Actor, decision chat.Decision,
) (event.Decided, error) {
	row, err := Find(ctx, tx.Queries, id, by)
	if err != nil {
		return event.Decided{}, err
	}
	outcome, err := judge(row, decision)
	if err != nil {
		return outcome, err
	}
	if setsSchedule(row, outcome) {
		if err := s.Schedules.Check(ctx, tx, row); err != nil {
			return outcome, err
		}
	}
	for name, value := range outcome.Changed {
		if s.Masker.MaskJSON(value) != string(value) {
			return outcome, form.Problems{name: "That holds a secret, which the thread would see."}
		}
	}
	if outcome.Allowed != nil {
		if err := checkRoom(ctx, tx.Queries, row); err != nil {
			return outcome, err
		}
	}
	if err := checkNote(ctx, tx, row, by, outcome); err != nil {
		return outcome, err
	}
	outcome.ID = id
	outcome.By = by.Name
	outcome.Text = s.Masker.MaskInput(outcome.Text)
	first, err := s.close(ctx, tx, row, outcome, by.Audited())
	if err != nil {
		return outcome, err
	}
	if !first {
		closed, err := tx.GetAsk(ctx, id)
		if err != nil {
			return outcome, err
		}
		return outcome, tooLate(closed.Outcome.V)
	}
	if outcome.Allowed != nil {
		return outcome, s.remember(ctx, tx, row, by)
	}
	if setsSchedule(row, outcome) {
		return outcome, s.Schedules.Confirm(ctx, tx, row, by)
	}
	if row.Asked.V.Sort == event.Note {
		return outcome, notes.CloseOffer(ctx, tx, id, outcome.Outcome == event.Approved, by.Audited())
	}
	if row.Asked.V.Sort != event.Share || outcome.Outcome != event.Approved {
		return outcome, nil
	}
	s.Conversations.NotifyAfter(tx, string(row.ConversationID))
	return outcome, tx.AddInput(ctx, store.NewInput{
		Conversation: row.ConversationID, Request: store.ShareRequest{Turn: row.TurnID}, Reason: route.Command,
		Message: chat.Inbound{ID: chat.MessageID("share/" + id), SentAt: store.Now().Time},
	})
}

// offered says why an ask does not take an action, or is nil.
func offered(a event.Asked, action chat.Action, confirm string) error {
	switch {
	case a.Sort == event.Question && action != chat.Answer:
		return Refusal("That is a question, so it takes an answer.")
	case action == chat.Allow && a.Cover == nil:
		return Refusal("That cannot be allowed for the thread. Approve it this once, or deny it.")
	case action == chat.Allow:
		return nil
	case a.Sort == event.RefusedHost:
		return Refusal("That host stays refused unless it is allowed for the thread, as with !allow " + a.ID + ".")
	case a.Sort != event.Question && action != chat.Approve && action != chat.Deny && action != chat.Edit:
		return Refusal("That is not a question, so an answer decides nothing.")
	case action == chat.Edit && !a.Editable:
		return Refusal("That call cannot be edited. Approve it as it is, or deny it.")
	case a.Confirm != "" && action != chat.Deny && strings.TrimSpace(confirm) != a.Confirm:
		return Refusal("To approve that, type " + a.Confirm + " in the console, " +
			"or run `parley approvals approve " + a.ID + "`.")
	}
	return nil
}

// judge turns a decision into an outcome, whoever made it.
func judge(row store.Ask, d chat.Decision) (outcome event.Decided, err error) {
	a := row.Asked.V
	if err := offered(a, d.Action, d.Confirm); err != nil {
		return outcome, err
	}
	switch text := strings.TrimSpace(d.Text); {
	case d.Action == chat.Deny:
		return event.Decided{Outcome: event.Denied, Text: chat.Clip(text, 1000)}, nil
	case d.Action == chat.Approve && len(d.Values) > 0:
		return outcome, Refusal("An approval takes no values. To change some, edit the call.")
	case d.Action == chat.Approve:
		return event.Decided{Outcome: event.Approved}, nil
	case d.Action == chat.Allow:
		return allow(row, d.Values)
	case d.Action == chat.Edit:
		outcome.Outcome = event.Approved
		outcome.Changed, err = FormOf(row).Edit(d.Values)
	case a.Typed && text != "":
		return outcome, Refusal("That question is answered on its form.")
	case a.Typed:
		var answer json.RawMessage
		answer, err = FormOf(row).Answer(d.Values)
		outcome = event.Decided{Outcome: event.Replied, Text: string(answer)}
	default:
		outcome.Outcome = event.Replied
		outcome.Text, err = choose(a.Choices, text)
	}
	return outcome, err
}

// allow approves a call as it was asked, and with it its cover. values are from a form beside the button.
func allow(row store.Ask, values chat.Values) (event.Decided, error) {
	if len(values) > 0 {
		if changed, err := FormOf(row).Edit(values); err != nil || len(changed) > 0 {
			return event.Decided{}, Refusal("An edited call cannot be allowed for the thread. Approve it this once.")
		}
	}
	return event.Decided{Outcome: event.Approved, Allowed: row.Asked.V.Cover}, nil
}

// choose takes a choice in any letter case, or its number.
func choose(choices []string, text string) (string, error) {
	i := slices.Index(choices, text)
	if i < 0 {
		i = slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) })
	}
	switch n, _ := strconv.Atoi(text); {
	case text == "":
		return "", Refusal("The answer is empty.")
	case len(choices) == 0:
		return text, nil
	case i >= 0:
		return choices[i], nil
	case 1 <= n && n <= len(choices):
		return choices[n-1], nil
	}
	return "", Refusal("Choose one of: " + strings.Join(choices, ", ") + ".")
}

// FormOf is the form of an editable call or a typed question. The form of any other ask has no fields.
func FormOf(row store.Ask) form.Form {
	schema, err := form.Read(row.Form)
	if err != nil {
		return form.Form{}
	}
	if row.Asked.V.Typed {
		return schema.Blank()
	}
	return schema.Of(row.Arguments)
}
