package store_test

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

func inChannel(channel string) chat.Inbound {
	return chat.Inbound{
		Address: chat.Address{Thread: chat.Thread{Surface: "slack", Channel: channel, ID: "1.0"}},
		ID:      "1.0", Sender: chat.Person{ID: "ANA"}, Text: `{"channel":"G1"}`,
	}
}

// fill stores one of each thing that names a channel. The conversation's id is the channel's.
func (d *db) fill(channel string) {
	m := inChannel(channel)
	lane, id := store.Lane("app", m.Thread), chat.ConversationID(channel)
	d.write(func(tx *store.Tx) error {
		d.must(tx.IdentifyApp(d.ctx, store.IdentifyAppParams{ID: "app", Surface: "slack", Now: at(0)}))
		d.must(tx.AddConversation(d.ctx, store.AddConversationParams{
			ID: id, Surface: "slack", Channel: channel, Thread: "1.0", App: "app", Now: at(0),
		}))
		d.must(tx.AddInput(d.ctx, store.NewInput{Conversation: id, Request: store.AnswerRequest{}, Message: m}))
		d.must(tx.AddTurn(d.ctx, store.AddTurnParams{
			ID: chat.TurnID(id), ConversationID: id, Speaker: store.AsJSON(m.Sender), StartedAt: at(0),
		}))
		got(tx.AddMessage(d.ctx, store.AddMessageParams{
			App: "app", Channel: channel, MessageID: m.ID, Lane: lane, Message: store.AsJSON(m),
		}))(d)
		d.must(tx.AddDelivery(d.ctx, store.AddDeliveryParams{
			ID: channel, App: "app", Lane: lane + " answer", Message: store.AsJSON(m),
		}))
		d.must(tx.AddRoom(d.ctx, store.AddRoomParams{ID: channel, Surface: "slack", Channel: channel}))
		d.must(tx.SetChannelRepo(d.ctx, store.SetChannelRepoParams{Surface: "slack", Channel: channel, URL: channel}))
		got(tx.Pick(d.ctx, store.PickParams{Channel: channel, MessageID: m.ID, Agent: chat.AgentID(channel)}))(d)
		d.must(tx.Withhold(d.ctx, channel, chat.MessageID(channel)))
		return tx.ClaimThread(d.ctx, lane)
	})
}

// wantUnder checks that what fill stored for a channel is found under an id.
func (d *db) wantUnder(now, filled string) {
	d.Helper()
	m := inChannel(now)
	lane, id := store.Lane("app", m.Thread), chat.ConversationID(filled)
	equal(d, []string{
		got(d.ChannelNow(d.ctx, "slack", filled))(d),
		got(d.GetConversation(d.ctx, id))(d).Channel,
		got(d.NextUndecided(d.ctx, lane))(d).Message.V.Thread.Channel,
		got(d.GetDelivery(d.ctx, filled))(d).Message.V.Thread.Channel,
		got(d.GetInput(d.ctx, id, m.ID))(d).Message.V.Thread.Channel,
	}, now, now, now, now, now)
	equal(d, []string{
		got(d.RoomAt(d.ctx, "slack", now))(d).ID,
		got(d.GetChannelRepo(d.ctx, "slack", now, ""))(d).URL,
		string(got(d.GetPick(d.ctx, now, m.ID))(d)),
	}, filled, filled, filled)
	equal(d, got(d.ListWithheld(d.ctx, now))(d), chat.MessageID(filled))
	equal(d, []bool{got(d.IsClaimed(d.ctx, lane))(d)}, true)
	equal(d, []string{got(d.GetInput(d.ctx, id, m.ID))(d).Message.V.Text}, m.Text)
}

func (d *db) move(from, to string) {
	d.write(func(tx *store.Tx) error { return tx.MoveChannel(d.ctx, "slack", from, to) })
}

func TestHOME6AllThatNamesAChannelMovesWithIt(t *testing.T) {
	onBoth(t, func(d *db) {
		d.fill("G1")
		d.fill("G12")
		d.move("G1", "C1")
		d.move("G1", "C1")
		d.wantUnder("C1", "G1")
		d.move("C1", "C2")
		d.wantUnder("C2", "G1")
		d.wantUnder("G12", "G12")
	})
}

func TestHOME6WhatTheNewIDHasAlreadyStays(t *testing.T) {
	onBoth(t, func(d *db) {
		d.fill("G1")
		d.fill("C1")
		d.move("G1", "C1")
		equal(d, []string{got(d.RoomAt(d.ctx, "slack", "C1"))(d).ID}, "C1")
	})
}

func TestHOME4OwnThreadsAreFoundByTheWholeID(t *testing.T) {
	onBoth(t, func(d *db) {
		d.fill("C1")
		for who, want := range map[chat.PersonID]int{"ANA": 1, "AN": 0, "ana": 0, "A_A": 0} {
			equal(d, []int{len(got(d.OwnThreads(d.ctx, "app", who, at(0).Time, 20))(d))}, want)
		}
		equal(d, []int{len(got(d.OwnThreads(d.ctx, "app", "ANA", at(1).Time, 20))(d))}, 0)
	})
}
