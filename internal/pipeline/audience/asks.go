package audience

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
	"parley/internal/surface"
)

// Ask puts a question or an approval to the thread, or to a held turn's speaker in their DM. It fills in who is asked
// and where. An approval that nobody could decide is denied at once, and that outcome is returned.
func (a *Audience) Ask(ctx context.Context, r ask.Request) (denied *event.Decided, err error) {
	r.Speaker, r.App = a.speaker(), a.turn.Conversation.App
	r.Child = a.turn.Message.Child
	r.Where, r.Private = a.turn.Message, a.Held()
	if r.Starter, err = a.threadStarter(ctx); err != nil {
		return nil, err
	}
	if r.Private {
		if r.Where, err = a.speakersDM(ctx); err != nil {
			return nil, err
		}
	}
	var noApprover string
	if r.Sort == event.Approval {
		m := a.turn.Message
		if noApprover, err = a.outlets.Asks.NoApprover(ctx, m.Sender, m.Thread, r.Private || a.place.Direct); err != nil {
			return nil, err
		}
	}
	err = a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := a.outlets.Asks.Open(ctx, tx, a.turn.ID, r); err != nil || noApprover == "" {
			return err
		}
		outcome, err := a.outlets.Asks.Settle(ctx, tx, r.ID, event.Decided{Outcome: event.Denied, Text: noApprover})
		denied = &outcome
		return err
	})
	return denied, err
}

// Settle logs an ask's outcome, and returns it. An ask that is still open gets the given outcome.
func (a *Audience) Settle(ctx context.Context, id string, otherwise event.Outcome) (outcome event.Decided, err error) {
	err = a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		outcome, err = a.outlets.Asks.Settle(ctx, tx, id, event.Decided{Outcome: otherwise})
		return err
	})
	return outcome, err
}

// threadStarter is who began the thread, as far as the surface says or the agent was given its root.
func (a *Audience) threadStarter(ctx context.Context) (chat.Identity, error) {
	c := a.turn.Conversation
	if author := a.turn.Message.RootAuthor; author != "" {
		return author.On(c.Surface), nil
	}
	messages, err := a.outlets.Store.Said(ctx, c.Root())
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(messages, func(m store.Inbound) bool { return m.V.Root }); i >= 0 {
		return messages[i].V.Sender.ID.On(c.Surface), nil
	}
	return "", nil
}

// Escalate tells the people of one step of the ladder that an approval is waiting, and tells the thread that it has.
// They get a link and none of the call's content. An approval that was put to the speaker alone is never escalated.
func (a *Audience) Escalate(ctx context.Context, asked event.Asked, agentHandle string, step policy.Escalation) error {
	waited := shortDuration(step.After)
	reached, names := a.locateAll(ctx, step.Notify)
	reminder := fmt.Sprintf("An approval for %s has waited for %s. %s", agentHandle, waited, a.pointerTo(asked))
	line := fmt.Sprintf("%s has waited %s for a decision.", asked.Tool, waited)
	if len(names) > 0 {
		line += " Told " + strings.Join(names, ", ") + "."
	}
	if a.Thread() == World {
		line = fmt.Sprintf("An approval has waited %s for a decision.", waited)
	}
	return a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		row, err := tx.GetAsk(ctx, asked.ID)
		if err != nil || row.Outcome.Valid || row.Private {
			return err
		}
		for _, to := range reached {
			if err := a.outlets.Outbox.Message(ctx, tx.Tx, to.app, to.message, reminder); err != nil {
				return err
			}
		}
		if _, err := tx.Append(ctx, "", event.Reply{Text: line}); err != nil {
			return err
		}
		return a.outlets.Outbox.Notice(ctx, tx.Tx, a.turn.Conversation.App, a.turn.Message, line)
	})
}

// locateAll finds people, and channels by their "#". It also returns the names of those that it found.
func (a *Audience) locateAll(ctx context.Context, names []string) (found []Destination, foundNames []string) {
	for _, name := range names {
		if slices.Contains(foundNames, name) {
			continue
		}
		target := surface.Target{Person: name}
		if strings.HasPrefix(name, "#") {
			target = surface.Target{Channel: name}
		}
		to, err := a.Locate(ctx, target)
		if err == nil {
			found, foundNames = append(found, to), append(foundNames, name)
		} else if ctx.Err() == nil {
			a.turn.Log.Warn("cannot escalate an approval", "to", name, "err", err)
		}
	}
	return found, foundNames
}

// pointerTo is the thread's link, or else the ask's id.
func (a *Audience) pointerTo(asked event.Asked) string {
	if linker, ok := a.turn.Surface.(surface.Linker); ok {
		if link := linker.Link(a.turn.Message.Thread, a.turn.Conversation.Place); link != "" {
			return link
		}
	}
	return "Its id is " + asked.ID + "."
}

// shortDuration leaves out a duration's empty units.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
