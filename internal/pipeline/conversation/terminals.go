package conversation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
)

const (
	sayTerminal = "%s opened a terminal in this conversation's sandbox, and can change its files."
	// announceAgainAfter keeps someone whose connection comes and goes from filling the thread.
	announceAgainAfter = 10 * time.Minute
	// recordEndWithin bounds the write at a terminal's end, which the stopping of its worker waits for.
	recordEndWithin = 5 * time.Second
)

// announceTerminal audits a terminal, and tells the thread and the agent's next prompt, all before the shell starts.
func (r *Runner) announceTerminal(ctx context.Context, claim *store.Claim, v *visit.Visit) error {
	s := r.services
	asked, err := lastAnswered(ctx, s.Store, v.Conversation)
	if err != nil {
		return err
	}
	err = claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		earlier, err := tx.ListTerminalUsers(ctx, tx.ID)
		if err != nil {
			return err
		}
		if err := recordTerminal(ctx, tx, v.By, "opened"); err != nil {
			return err
		}
		wasJustHere := func(u store.TerminalUser) bool {
			return u.Person == v.By.ID && time.Since(u.UpdatedAt.Time) < announceAgainAfter
		}
		if slices.ContainsFunc(earlier, wasJustHere) {
			return nil
		}
		return r.tellOfTerminal(ctx, tx, asked.V, v.By)
	})
	if err != nil {
		return err
	}
	opened := time.Now()
	v.OnEnd(func() {
		ctx, cancel := context.WithTimeout(context.Background(), recordEndWithin)
		defer cancel()
		err := claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
			return recordTerminal(ctx, tx, v.By, "closed after "+time.Since(opened).Round(time.Second).String())
		})
		if err != nil {
			s.Log.Error("cannot record the end of a terminal", "conversation", v.Conversation, "err", err)
		}
	})
	return nil
}

func recordTerminal(ctx context.Context, tx store.Owned, by chat.Person, what string) error {
	actor := fmt.Sprintf("%s (%s)", by.Shown(), by.ID.On(chat.API))
	if err := tx.Audit(ctx, actor, store.Terminal, string(tx.ID), what); err != nil {
		return err
	}
	return tx.PutTerminalUser(ctx, store.PutTerminalUserParams{
		ConversationID: tx.ID, Person: by.ID, Name: store.Text(by.Shown()), UpdatedAt: store.Now(),
	})
}

func (r *Runner) tellOfTerminal(ctx context.Context, tx store.Owned, asked chat.Inbound, by chat.Person) error {
	text := fmt.Sprintf(sayTerminal, by.Shown())
	if _, err := tx.Append(ctx, "", event.Reply{Text: text}); err != nil {
		return err
	}
	row, err := tx.GetConversation(ctx, tx.ID)
	if err != nil {
		return err
	}
	if asked.ID == "" {
		// A fork has had no message of its own.
		asked.Thread = chat.Thread{Surface: row.Surface, Channel: row.Channel, ID: row.Thread}
	}
	return r.services.Outbox.Notice(ctx, tx.Tx, row.App, asked, text)
}
