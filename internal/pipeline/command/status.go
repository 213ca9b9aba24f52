package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/event"
	"parley/internal/domain/money"
	"parley/internal/people/login"
	"parley/internal/pipeline/repolist"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
)

var status = command{
	name:      "status",
	does:      "the conversation's id, branch and page, the last turn's figures, and the login in use",
	showsWork: true,
	run:       runStatus,
}

func runStatus(r running) (Result, error) {
	payer, err := r.payer()
	if err != nil {
		return Result{}, err
	}
	lines := []string{
		r.describeModel(payer),
		"Your turns here are paid by " + cmp.Or(payer.Whose, "no login yet") + ".",
	}
	last, err := r.tx.LastUsage(r.ctx, r.Conversation.ID)
	switch {
	case err == nil:
		last.Statusline = event.Full
		lines = append(lines, fmt.Sprintf("Last turn, paid by %s: %s", last.Payer, money.Footer(last, time.Now())))
	case !store.NotFound(err):
		return Result{}, err
	case r.Begin == nil:
		lines = append(lines, "For a turn's figures, send !status in its thread.")
	default:
		lines = append(lines, "No turn has finished here yet.")
	}
	where, err := r.describeConversation()
	if err != nil {
		return Result{}, err
	}
	return say("%s", strings.Join(append(lines, where...), "\n"))
}

// describeConversation says how to get at the work from elsewhere.
func (r running) describeConversation() (lines []string, _ error) {
	id := r.Conversation.ID
	if id == "" {
		return nil, nil
	}
	lines = []string{"Conversation: " + string(id)}
	added, err := repolist.Load(r.ctx, r.tx.Queries, id)
	if err != nil {
		return nil, err
	}
	if work := r.Message.Work; len(added.URLs(r.Agent)) > 0 || work.URL != "" {
		lines = append(lines, "Branch: "+cmp.Or(work.Branch, id.Branch()))
	}
	reminder, err := r.tx.GetReminder(r.ctx, id)
	if err != nil && !store.NotFound(err) {
		return nil, err
	}
	if !reminder.DueAt.IsZero() {
		lines = append(lines, "Looks again: "+schedule.ShowFor(r.Message, reminder.DueAt.Time))
	}
	if page := r.page("/threads/" + string(id)); page != "" {
		lines = append(lines, "Page: "+page)
	}
	return lines, nil
}

// describeModel names the provider that the sender's turn would start on, and then the agent's later ones.
func (r running) describeModel(payer login.Payer) string {
	providers := r.Agent.Providers()
	providers = providers[max(slices.Index(providers, payer.Provider), 0):]
	model := cmp.Or(r.Conversation.Model, r.Agent.Model, "that it defaults to")
	text := fmt.Sprintf("%s runs %s on %s, with the model %s", r.Agent.Handle, r.Agent.Runtime, providers[0], model)
	if effort := r.Agent.EffortIn(r.Conversation.Effort); effort != "" {
		text += fmt.Sprintf(" at %s effort", effort)
	}
	var fallbacks []string
	for _, fallback := range providers[1:] {
		fallbacks = append(fallbacks, string(fallback))
	}
	if len(fallbacks) > 0 {
		text += ". It falls back to " + strings.Join(fallbacks, ", then ")
	}
	return text + "."
}

// payer returns the zero Payer if the sender has no login.
func (r running) payer() (login.Payer, error) {
	payer, err := r.logins.PayerFor(r.ctx, r.tx.Queries, r.Agent, r.Message)
	if _, missing := errors.AsType[*login.NoPayerError](err); missing {
		return login.Payer{}, nil
	}
	return payer, err
}
