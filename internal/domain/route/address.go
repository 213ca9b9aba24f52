// Package route decides whom a message is for and what it does to a running turn.
// Facts go in and a named outcome comes out; the callers do the reading and writing.
package route

import (
	"slices"

	"parley/internal/domain/chat"
)

// Follow says in which threads an agent needs no mention.
type Follow string

const (
	// FollowOwn covers threads whose root the agent posted, or addressed it and no other agent.
	FollowOwn Follow = "own"
	// FollowPosted covers only threads whose root it posted.
	FollowPosted Follow = "posted"
	// FollowJoined covers its own threads and any that it has answered in.
	FollowJoined Follow = "joined"
	// FollowNever covers none.
	FollowNever Follow = "never"
)

// ReplyMode says who answers a top-level post that addresses nobody.
type ReplyMode string

// Auto holds an election, and Social also paces the answer. With Mention, or no mode, nobody answers.
const (
	Auto    ReplyMode = "auto"
	Social  ReplyMode = "social"
	Mention ReplyMode = "mention"
)

// ReplyModes lists every mode.
var ReplyModes = []ReplyMode{Auto, Social, Mention}

// Elects reports whether m, which got this reason from Address, is put to an election.
func (mode ReplyMode) Elects(m chat.Inbound, f Facts, why Reason) bool {
	holdsElections := mode == Auto || mode == Social
	topLevel := m.Root || m.Main
	addressesNobody := why == SharedChannel || why == NotMentioned
	return holdsElections && topLevel && addressesNobody && f.Roster != 1
}

// Facts are what one agent knows about the place where a message arrived.
type Facts struct {
	Self chat.PersonID
	// Others are the other agents on this surface.
	Others []chat.PersonID
	// Agents are all who have ever been one of Parley's agents, and Bots those whom the owner lets ask.
	Agents []chat.PersonID
	Bots   Bots
	Follow Follow
	// NeedsMention is chat.Limits.NeedsMention.
	NeedsMention bool

	// Watching is set when the agent is on the channel's roster, which has Roster agents.
	Watching bool
	Roster   int

	// Claimed is set when the thread's root addressed this agent and no other.
	Claimed bool
	// Joined is set when the agent has answered in the thread.
	Joined bool
}

// Address says why m is, or is not, for the agent.
func Address(m chat.Inbound, f Facts) Reason {
	switch {
	case m.Kind == chat.Change, m.Kind == chat.Edited, m.Kind == chat.Deletion:
		return Changed
	case m.Kind == chat.System:
		return SystemNotice
	case m.Sender.Bot:
		return f.bot(m)
	case m.Kind == chat.Stop:
		return StopButton
	default:
		return f.post(m)
	}
}

func (f Facts) post(m chat.Inbound) Reason {
	switch {
	case slices.Contains(m.Mentions, f.Self):
		return Mentioned
	case m.Direct:
		return Direct
	case f.namesOther(m):
		return ForOtherAgent
	case f.NeedsMention:
		return NotMentioned
	case m.Leading && !m.Root:
		return ForOtherPerson
	case m.RepliesTo == f.Self:
		return RepliedTo
	case m.Root, m.Main:
		return f.topLevel()
	default:
		return f.reply(m)
	}
}

// Claims reports whether m is a root that makes its thread the agent's own.
func Claims(m chat.Inbound, f Facts) bool {
	return (m.Root || m.Main) && m.Kind == chat.Post && Address(m, f).Addresses() && !f.namesOther(m)
}

func (f Facts) namesOther(m chat.Inbound) bool {
	return slices.ContainsFunc(m.Mentions, func(p chat.PersonID) bool { return slices.Contains(f.Others, p) })
}

func (f Facts) topLevel() Reason {
	switch {
	case f.Roster > 1:
		return SharedChannel
	case !f.Watching:
		return NotMentioned
	default:
		return Watched
	}
}

func (f Facts) reply(m chat.Inbound) Reason {
	posted := m.RootAuthor == f.Self
	switch {
	case f.Follow == FollowNever, f.Follow == FollowPosted && !posted:
		return NotFollowed
	case posted, f.Claimed:
		return OwnThread
	case f.Follow == FollowJoined && f.Joined:
		return JoinedThread
	default:
		return NotOwnThread
	}
}
