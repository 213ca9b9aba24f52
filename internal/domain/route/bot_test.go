package route

import (
	"fmt"
	"strings"
	"testing"

	"parley/internal/domain/chat"
)

func TestBOT1WhichBotsAddressTheAgent(t *testing.T) {
	const me, agent, alerts = "UME", "UAGENT", "BALERTS"
	facts := Facts{
		Self: me, Agents: []chat.PersonID{agent}, Bots: Bots{Named: []chat.PersonID{alerts, agent, me}},
		Follow: FollowJoined, Joined: true, Claimed: true, Watching: true, Roster: 1,
	}
	asks := chat.Inbound{Mentions: []chat.PersonID{me}}
	for _, c := range []struct {
		name string
		from chat.PersonID
		m    chat.Inbound
		want Reason
	}{
		{"a mention", alerts, asks, NamedBot},
		{"a DM", alerts, chat.Inbound{Direct: true}, NamedBot},
		{"a post in a watched channel", alerts, chat.Inbound{Root: true}, NamedBot},
		{"a reply in the agent's own thread", alerts, chat.Inbound{}, BotNoMention},
		{"a reply to the agent", alerts, chat.Inbound{Main: true, RepliesTo: me}, BotNoMention},
		{"the stop button", alerts, chat.Inbound{Kind: chat.Stop}, BotCommand},
		{"a bot that is not named", "BOTHER", asks, FromBot},
		{"another agent, though named", agent, asks, FromAgent},
		{"the agent itself, though named", me, asks, FromAgent},
	} {
		c.m.Sender = chat.Person{ID: c.from, Bot: true}
		if got := Address(c.m, facts); got != c.want || got.Addresses() != (got == NamedBot) {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
}

func TestBOT3TheLimits(t *testing.T) {
	for _, c := range []struct {
		perHour, lastHour, inARow int
		want                      Reason
	}{
		{0, DefaultBotRate - 1, MaxBotsInARow - 1, NamedBot},
		{0, DefaultBotRate, 0, BotOverRate},
		{1, 1, 0, BotOverRate},
		{100, 99, 0, NamedBot},
		{100, 0, MaxBotsInARow, BotNeedsPerson},
	} {
		if got := (Bots{PerHour: c.perHour}).Limit(c.lastHour, c.inARow); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
	if said := BotNeedsPerson.Sentence("echo"); !strings.Contains(said, fmt.Sprint(MaxBotsInARow, " messages")) {
		t.Errorf("the sentence has another limit: %s", said)
	}
}

func TestBOT5ABotWaitsForTheRunningTurn(t *testing.T) {
	m := chat.Inbound{Sender: chat.Person{ID: "BALERTS", Bot: true}}
	for _, setting := range []OnMessage{Interrupt, Steer, Queue} {
		if got := MidTurn(setting, m, NamedBot, Running{Speaker: m.Sender.ID}); got != Queue {
			t.Errorf("under %s: %s", setting, got)
		}
	}
}
