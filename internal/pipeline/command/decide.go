package command

import (
	"errors"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
)

var (
	approve = command{name: "approve", args: "[ID]", does: "approve the call that is waiting", acts: always, run: decide(chat.Approve)}
	deny    = command{name: "deny", args: "[ID] [REASON]", does: "deny it", acts: always, run: decide(chat.Deny)}
	answer  = command{name: "answer", args: "[ID] TEXT", does: "answer the agent's question", acts: always, run: decide(chat.Answer)}
)

// Decides reports whether a call is for whichever agent is waiting in the thread.
func (c Call) Decides() bool {
	return c.Name == approve.name || c.Name == deny.name || c.Name == answer.name
}

// First is its first argument, as an id is written.
func (c Call) First() string {
	first, _ := c.Split()
	return store.Text(strings.ToLower(first))
}

func decide(action chat.Action) func(running) (Result, error) {
	return func(r running) (Result, error) {
		by, err := r.Asks.Actor(r.ctx, r.tx.Queries, r.Message.Sender, r.Message.Thread.Surface, r.Role)
		// The inbox lets no command through whose sender is not served.
		by.Served = true
		open, openErr := ask.Waiting(r.ctx, r.tx.Queries, r.Conversation.ID)
		if err != nil || openErr != nil {
			return Result{}, errors.Join(err, openErr)
		}
		// One that was asked after the command was sent cannot be the one that is meant.
		open = slices.DeleteFunc(open, func(row store.Ask) bool {
			return row.CreatedAt.After(r.Message.SentAt) || row.Private && !by.Is(row.Speaker) || (row.Asked.V.Sort == event.Question) != (action == chat.Answer)
		})
		first, text := r.Split()
		named, err := r.tx.GetAsk(r.ctx, r.First())
		switch {
		case err != nil && !store.NotFound(err):
			return Result{}, err
		case err == nil && action == chat.Approve && text != "":
			return whisper("!approve takes only an id. To change a call, edit it.")
		case err == nil && (named.ConversationID == r.Conversation.ID || named.Private && by.Is(named.Speaker)):
		case len(open) == 0 || action == chat.Approve && first != "":
			return whisper("Nothing like that is waiting here.")
		case len(open) > 1:
			return whisper("Several are waiting. Give the id from the end of its message, as in !%s %s.", r.Name, open[0].ID)
		default:
			named, text = open[0], r.Args
			// Two people may answer one message, and the second must not approve the call after it.
			if all, err := r.tx.TurnAsks(r.ctx, named.ConversationID, named.TurnID); err != nil {
				return Result{}, err
			} else if action == chat.Approve && len(slices.DeleteFunc(all, func(a store.Asked) bool { return a.V.Sort == event.Question })) > 1 {
				return whisper("This turn has had several calls to approve. Give the id from the end of the one that you mean.")
			}
		}
		outcome, err := r.Asks.Decide(r.ctx, r.tx, named.ID, by, ask.Decision{Action: action, Text: text})
		if say, ok := ask.Said(err); ok {
			return whisper("%s", say)
		} else if err != nil {
			return Result{}, err
		}
		// Its own message shows the rest, to those who may see it.
		return Result{Say: "That is " + string(outcome.Outcome) + ".", Private: true}, nil
	}
}
