package route

import (
	"testing"

	"parley/internal/domain/chat"
)

const (
	self       chat.PersonID = "self"
	otherAgent chat.PersonID = "other-agent"
	mia        chat.PersonID = "mia"
	tom        chat.PersonID = "tom"
)

func named(people ...chat.PersonID) []chat.PersonID { return people }

// withAgents completes the facts of an agent that shares its surface with one other.
func withAgents(f Facts) Facts {
	f.Self = self
	f.Others = named(otherAgent)
	return f
}

// alone is an agent that is the whole roster of its channel.
var alone = Facts{Watching: true, Roster: 1}

type addressCase struct {
	name    string
	message chat.Inbound
	facts   Facts
	want    Reason
}

// checkAddress expects each case's reason, and that the reason does or does not address the agent.
func checkAddress(t *testing.T, addressed bool, cases []addressCase) {
	t.Helper()
	for _, c := range cases {
		got := Address(c.message, withAgents(c.facts))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if got.Addresses() != addressed {
			t.Errorf("%s: %q addresses the agent: %v, want %v", c.name, got, got.Addresses(), addressed)
		}
	}
}

func TestADDR1WhatAddressesAnAgent(t *testing.T) {
	checkAddress(t, true, []addressCase{
		{"a DM", chat.Inbound{Direct: true}, Facts{}, Direct},
		{"a DM that names another agent", chat.Inbound{Direct: true, Mentions: named(otherAgent)}, Facts{}, Direct},
		{"a mention", chat.Inbound{Mentions: named(self)}, Facts{}, Mentioned},
		{"a reply to its message", chat.Inbound{RepliesTo: self}, Facts{Follow: FollowNever}, RepliedTo},
		{"a root in its channel", chat.Inbound{Root: true}, alone, Watched},
		{"a main-line post in its channel", chat.Inbound{Main: true}, alone, Watched},
		{"its stop button", chat.Inbound{Kind: chat.Stop}, Facts{NeedsMention: true}, StopButton},
	})
}

func TestADDR1OtherTalkStartsNothing(t *testing.T) {
	checkAddress(t, false, []addressCase{
		{"a channel with no roster", chat.Inbound{Root: true}, Facts{}, NotMentioned},
		{"another agent's channel", chat.Inbound{Root: true}, Facts{Roster: 1}, NotMentioned},
		{"a reply to a person", chat.Inbound{RepliesTo: mia}, alone, NotOwnThread},
	})
}

func TestADDR1SomeSurfacesNeedAMentionEachTime(t *testing.T) {
	own := Facts{NeedsMention: true, Claimed: true}
	checkAddress(t, false, []addressCase{
		{"a reply in its own thread", chat.Inbound{RootAuthor: self}, own, NotMentioned},
		{"a reply to its message", chat.Inbound{RepliesTo: self}, own, NotMentioned},
	})
	checkAddress(t, true, []addressCase{
		{"a mention", chat.Inbound{Mentions: named(self)}, own, Mentioned},
		{"an agent session", chat.Inbound{Direct: true}, own, Direct},
	})
}

func TestADDR2WhichThreadsAnAgentFollows(t *testing.T) {
	for _, c := range []struct {
		follow Follow
		// The agent posted the root, was addressed by the root, has only answered later, or has had no part.
		posted, claimed, joined, foreign Reason
	}{
		{"", OwnThread, OwnThread, NotOwnThread, NotOwnThread},
		{FollowOwn, OwnThread, OwnThread, NotOwnThread, NotOwnThread},
		{FollowPosted, OwnThread, NotFollowed, NotFollowed, NotFollowed},
		{FollowJoined, OwnThread, OwnThread, JoinedThread, NotOwnThread},
		{FollowNever, NotFollowed, NotFollowed, NotFollowed, NotFollowed},
	} {
		byMia := chat.Inbound{RootAuthor: mia}
		for _, thread := range []addressCase{
			{"posted", chat.Inbound{RootAuthor: self}, Facts{Follow: c.follow}, c.posted},
			{"claimed", byMia, Facts{Follow: c.follow, Claimed: true}, c.claimed},
			{"joined", byMia, Facts{Follow: c.follow, Joined: true}, c.joined},
			{"foreign", byMia, Facts{Follow: c.follow}, c.foreign},
		} {
			thread.name += ", with follow " + string(c.follow)
			checkAddress(t, thread.want == OwnThread || thread.want == JoinedThread, []addressCase{thread})
		}
	}
}

func TestADDR2ARootThatAddressesOneAgentMakesTheThreadItsOwn(t *testing.T) {
	for _, c := range []struct {
		name    string
		message chat.Inbound
		want    bool
	}{
		{"a root for it", chat.Inbound{Kind: chat.Post, Root: true, Mentions: named(self)}, true},
		{"a main-line post for it", chat.Inbound{Kind: chat.Post, Main: true, Mentions: named(self)}, true},
		{"for it and a person", chat.Inbound{Kind: chat.Post, Root: true, Mentions: named(tom, self)}, true},
		{"for two agents", chat.Inbound{Kind: chat.Post, Root: true, Mentions: named(self, otherAgent)}, false},
		{"for nobody", chat.Inbound{Kind: chat.Post, Root: true}, false},
		{"a reply", chat.Inbound{Kind: chat.Post, Mentions: named(self)}, false},
		{"a stop button", chat.Inbound{Kind: chat.Stop, Root: true}, false},
	} {
		if got := Claims(c.message, withAgents(Facts{})); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestADDR3AMessageThatNamesOthersIsTheirs(t *testing.T) {
	own := Facts{Claimed: true}
	checkAddress(t, false, []addressCase{
		{"an agent, in its own thread", chat.Inbound{Mentions: named(otherAgent)}, own, ForOtherAgent},
		{"an agent, in its channel", chat.Inbound{Root: true, Mentions: named(otherAgent)}, alone, ForOtherAgent},
		{"a reply that opens with a person", chat.Inbound{Mentions: named(tom), Leading: true}, own, ForOtherPerson},
	})
	checkAddress(t, true, []addressCase{
		{"both agents", chat.Inbound{Mentions: named(otherAgent, self), Leading: true}, own, Mentioned},
		{"a person, in passing", chat.Inbound{Mentions: named(tom)}, own, OwnThread},
		{"a root that opens with a person", chat.Inbound{Root: true, Mentions: named(tom), Leading: true}, alone, Watched},
	})
}

func TestADDR5ASharedChannelAddressesNoAgentByItself(t *testing.T) {
	checkAddress(t, false, []addressCase{
		{"on the roster", chat.Inbound{Root: true}, Facts{Watching: true, Roster: 2}, SharedChannel},
		{"not on the roster", chat.Inbound{Main: true}, Facts{Roster: 2}, SharedChannel},
	})
}

func TestADDR6BotsEditsAndNoticesAddressNobody(t *testing.T) {
	bot := chat.Person{ID: otherAgent, Bot: true}
	checkAddress(t, false, []addressCase{
		{"a bot's mention", chat.Inbound{Sender: bot, Mentions: named(self)}, alone, FromBot},
		{"a bot's DM", chat.Inbound{Sender: bot, Direct: true}, alone, FromBot},
		{"a bot's stop", chat.Inbound{Sender: bot, Kind: chat.Stop}, alone, FromBot},
		{"an edit", chat.Inbound{Kind: chat.Change, Mentions: named(self)}, alone, Changed},
		{"a join notice", chat.Inbound{Kind: chat.System, Mentions: named(self)}, alone, SystemNotice},
	})
}

func TestROOM4OnlyATopLevelPostThatAddressesNobodyGoesToAnElection(t *testing.T) {
	shared := Facts{Watching: true, Roster: 2}
	for _, c := range []struct {
		name    string
		message chat.Inbound
		facts   Facts
		want    bool
	}{
		{"a root", chat.Inbound{Root: true}, shared, true},
		{"a main-line post", chat.Inbound{Main: true}, shared, true},
		{"an empty roster", chat.Inbound{Main: true}, Facts{}, true},
		{"a roster of one other agent", chat.Inbound{Main: true}, Facts{Roster: 1}, false},
		{"a reply", chat.Inbound{}, Facts{Roster: 2, NeedsMention: true}, false},
		{"a mention", chat.Inbound{Main: true, Mentions: named(self)}, shared, false},
		{"a mention of another agent", chat.Inbound{Main: true, Mentions: named(otherAgent)}, shared, false},
		{"a bot's post", chat.Inbound{Main: true, Sender: chat.Person{Bot: true}}, shared, false},
	} {
		facts := withAgents(c.facts)
		why := Address(c.message, facts)
		for mode, want := range map[ReplyMode]bool{Auto: c.want, Social: c.want, Mention: false, "": false} {
			if got := mode.Elects(c.message, facts, why); got != want {
				t.Errorf("%s, in the mode %q: got %v, want %v", c.name, mode, got, want)
			}
		}
	}
}
