package store_test

import (
	"fmt"
	"sync"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

func TestBOT3WritersThatLockTheAppCountOneAfterAnother(t *testing.T) {
	onBoth(t, func(d *db) {
		const limit = 3
		d.write(func(tx *store.Tx) error { return tx.IdentifyApp(d.ctx, store.IdentifyAppParams{ID: "app", Now: at(0)}) })
		take := func(tx *store.Tx, id chat.MessageID) error {
			if _, err := tx.AddMessage(d.ctx, store.AddMessageParams{App: "app", MessageID: id, ReceivedAt: at(1)}); err != nil {
				return err
			}
			if err := tx.LockApp(d.ctx, "app"); err != nil {
				return err
			}
			taken, err := tx.CountBotAsks(d.ctx, "app", "bot", at(0))
			if err != nil || taken >= limit {
				return err
			}
			return tx.DecideMessage(d.ctx, store.DecideMessageParams{
				App: "app", MessageID: id, Reason: route.NamedBot, Bot: "bot",
			})
		}
		var writers sync.WaitGroup
		for i := range 20 {
			writers.Go(func() { d.write(func(tx *store.Tx) error { return take(tx, chat.MessageID(fmt.Sprint(i))) }) })
		}
		writers.Wait()
		equal(d, []int64{got(d.CountBotAsks(d.ctx, "app", "bot", at(0)))(d)}, limit)
	})
}

func TestEDIT8AnEditCannotBringADeletedMessageBack(t *testing.T) {
	onBoth(t, func(d *db) {
		d.begin("c", 0)
		asked := chat.Inbound{ID: "m", Text: "asked", SentAt: at(1).Time}
		d.write(func(tx *store.Tx) error {
			return tx.AddInput(d.ctx, store.NewInput{
				Conversation: "c", Request: store.AnswerRequest{}, Message: asked, Reason: route.NamedBot,
			})
		})
		input := got(d.MessageInput(d.ctx, "app", "", "m"))(d)
		equal(d, []int64{got(d.CountBotsInARow(d.ctx, "c"))(d)}, 1)
		d.write(func(tx *store.Tx) error { return tx.SetInput(d.ctx, input.ID, store.InputTaken, "turn") })
		equal(d, []bool{got(d.HasStandingMessage(d.ctx, "turn"))(d)}, true)

		d.write(func(tx *store.Tx) error {
			return tx.MarkInputDeleted(d.ctx, input.ID, store.AsJSON(chat.Inbound{ID: "m"}), at(2))
		})
		d.write(func(tx *store.Tx) error { return tx.EditInput(d.ctx, input.ID, store.AsJSON(asked)) })
		changed := got(d.ChangedInputs(d.ctx, "c"))(d)
		if len(changed) != 1 || !changed[0].IsDeleted() || changed[0].Message.V.Text != "" {
			d.Errorf("the changed inputs are %+v", changed)
		}
		equal(d, []bool{got(d.HasStandingMessage(d.ctx, "turn"))(d)}, false)
	})
}
