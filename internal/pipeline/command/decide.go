package command

import (
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/readers"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
)

var approve = command{
	name: "approve",
	args: "[ID]",
	does: "approve the call that is waiting",
	acts: always,
	run:  func(r running) (Result, error) { return r.decide(chat.Approve) },
}

var deny = command{
	name: "deny",
	args: "[ID] [REASON]",
	does: "deny it",
	acts: always,
	run:  func(r running) (Result, error) { return r.decide(chat.Deny) },
}

var answer = command{
	name: "answer",
	args: "[ID] TEXT",
	does: "answer the agent's question",
	acts: always,
	run:  func(r running) (Result, error) { return r.decide(chat.Answer) },
}

// Decides reports whether a call is for whichever agent is waiting in the thread.
func (c Call) Decides() bool {
	return c.Name == approve.name || c.Name == allow.name || c.Name == deny.name || c.Name == answer.name
}

// First is the call's first argument, as an id is written.
func (c Call) First() string {
	first, _ := c.Split()
	return store.Text(strings.ToLower(first))
}

func (r running) decide(action chat.Action) (Result, error) {
	outcome, err := r.closeAsk(action)
	if refusal, ok := ask.MessageOf(err); ok {
		return sayPrivately("%s", refusal)
	}
	if err != nil {
		return Result{}, err
	}
	if outcome.Allowed != nil {
		return sayPrivately("That is allowed for this thread. To end that, send !revoke %s.", outcome.ID)
	}
	// The ask's own message shows the rest, to those who may see it.
	return sayPrivately("That is %s.", outcome.Outcome)
}

// closeAsk decides the ask that the call names, or else the only one that it can mean.
func (r running) closeAsk(action chat.Action) (event.Decided, error) {
	by, err := r.asks.Actor(r.ctx, r.tx.Queries, r.Message.Sender, r.Message.Thread.Surface, r.Role)
	if err != nil {
		return event.Decided{}, err
	}
	// The inbox lets no command through whose sender is not served.
	by.Served = true

	named, err := r.tx.GetAsk(r.ctx, r.First())
	if err != nil && !store.NotFound(err) {
		return event.Decided{}, err
	}
	if err == nil {
		_, text := r.Split()
		if approves(action) && text != "" {
			return event.Decided{}, ask.Refusal("!" + r.Name + " takes only an id. To change a call, edit it.")
		}
		asker, err := r.tx.GetConversation(r.ctx, named.ConversationID)
		if err != nil {
			return event.Decided{}, err
		}
		here := asker.Root() == r.Conversation.ID || followup.RunsBeside(asker, r.Conversation)
		if here || named.Private && by.Is(named.Speaker) {
			return r.decideAsk(named, by, chat.Decision{Action: action, Text: text})
		}
	}
	id, err := r.onlyWaiting(action, by)
	if err != nil {
		return event.Decided{}, err
	}
	only, err := r.tx.GetAsk(r.ctx, id)
	if err != nil {
		return event.Decided{}, err
	}
	return r.decideAsk(only, by, chat.Decision{Action: action, Text: r.Args})
}

func approves(action chat.Action) bool { return action == chat.Approve || action == chat.Allow }

// decideAsk lets nobody allow for the thread what the thread has not shown them.
func (r running) decideAsk(row store.Ask, by ask.Actor, d chat.Decision) (event.Decided, error) {
	asked := row.Asked.V
	if d.Action == chat.Allow && asked.Cover != nil && asked.Cover.Readers == readers.World && asked.KeptFromOutsiders() {
		return event.Decided{}, ask.Refusal("People from outside can read this thread, so it does not show what " +
			"that would cover. Allow it in the console.")
	}
	return r.asks.Decide(r.ctx, r.tx, row.ID, by, d)
}

// onlyWaiting returns the id of the ask that a call without an id means. The error may be an ask.Refusal.
func (r running) onlyWaiting(action chat.Action, by ask.Actor) (string, error) {
	open, err := ask.Waiting(r.ctx, r.tx.Queries, r.Conversation.ID)
	if err != nil {
		return "", err
	}
	open = slices.DeleteFunc(open, func(row store.Ask) bool {
		askedLater := row.CreatedAt.After(r.Message.SentAt)
		hidden := row.Private && !by.Is(row.Speaker)
		otherSort := (row.Asked.V.Sort == event.Question) != (action == chat.Answer)
		return askedLater || hidden || otherSort
	})
	first, _ := r.Split()
	switch {
	case len(open) == 0 || approves(action) && first != "":
		return "", r.nothingWaits()
	case len(open) > 1:
		example := "!" + r.Name + " " + open[0].ID
		return "", ask.Refusal("Several are waiting. Give the id from the end of its message, as in " + example + ".")
	case !approves(action):
		return open[0].ID, nil
	}
	// Two people may answer one message, and the second must not approve the call after it.
	all, err := r.tx.TurnAsks(r.ctx, open[0].ConversationID, open[0].TurnID)
	if err != nil {
		return "", err
	}
	calls := slices.DeleteFunc(all, func(a store.Asked) bool { return a.V.Sort == event.Question || a.V.Sort.IsOffer() })
	if open[0].ConversationID != r.Conversation.ID {
		// Another child's call may have been the one that was meant.
		return "", ask.Refusal("That call is a child's, so give its id: !" + r.Name + " " + open[0].ID + ".")
	}
	if len(calls) > 1 {
		return "", ask.Refusal("This turn has had several calls to approve. " +
			"Give the id from the end of the one that you mean.")
	}
	return open[0].ID, nil
}
