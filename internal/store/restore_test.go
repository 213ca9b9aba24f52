package store_test

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

func TestPAGE8ARestoreKeepsAPrivateResultToItsSender(t *testing.T) {
	onBoth(t, func(d *db) {
		d.begin("c", 0)
		command := chat.Inbound{ID: "m", Text: "!connections", SentAt: at(1).Time, Sender: chat.Local}
		command.Thread.Surface = chat.API
		d.write(func(tx *store.Tx) error {
			result := store.ResultRequest{Text: "Your logins.", Private: true}
			d.must(tx.AddInput(d.ctx, store.NewInput{Conversation: "c", Request: result, Message: command}))
			_, err := tx.DropWork(d.ctx)
			return err
		})
		replies := func(readers ...chat.Identity) (texts []string) {
			for e, err := range d.Events(d.ctx, "c", 0, readers...) {
				d.must(err)
				if reply, ok := e.Body.(event.Reply); ok {
					texts = append(texts, reply.Text)
				}
			}
			return texts
		}
		equal(d, replies(command.Sender.ID.On(chat.API)), "Your logins.")
		equal(d, replies())
	})
}
