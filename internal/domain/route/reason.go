package route

import (
	"cmp"
	"strings"
)

// Reason is why a message was answered or left alone. Its values are stored.
type Reason string

// Reasons that address the agent.
const (
	Mentioned    Reason = "mentioned"
	Direct       Reason = "direct"
	RepliedTo    Reason = "replied_to"
	Watched      Reason = "watched"
	OwnThread    Reason = "own_thread"
	JoinedThread Reason = "joined_thread"
	StopButton   Reason = "stop_button"
	AnsweredLast Reason = "answered_last"
	Elected      Reason = "elected"
	Woken        Reason = "woken"
	Answers      Reason = "answers"

	ContinueButton Reason = "continue_button"
	FollowedUp     Reason = "followed_up"
)

// Reasons that do not address the agent.
const (
	Changed        Reason = "changed"
	SystemNotice   Reason = "system_notice"
	FromBot        Reason = "from_bot"
	ForOtherAgent  Reason = "for_other_agent"
	ForOtherPerson Reason = "for_other_person"
	NotMentioned   Reason = "not_mentioned"
	SharedChannel  Reason = "shared_channel"
	NotOwnThread   Reason = "not_own_thread"
	NotFollowed    Reason = "not_followed"
	NotElected     Reason = "not_elected"
	Overtaken      Reason = "overtaken"
	NotLast        Reason = "not_last"
)

// Reasons that override an address, or stand in for one.
const (
	// Undecided is a message that is stored and not yet routed.
	Undecided  Reason = ""
	NotAllowed Reason = "not_allowed"
	TooOld     Reason = "too_old"
	Command    Reason = "command"
	Vanished   Reason = "vanished"
	NoAgent    Reason = "no_agent"
	Disabled   Reason = "disabled"
	NoLogin    Reason = "no_login"
	Leaked     Reason = "leaked"
	Broken     Reason = "broken"
	Tied       Reason = "tied"
)

// Addresses reports whether the message is for the agent.
func (r Reason) Addresses() bool {
	switch r {
	case Mentioned, Direct, RepliedTo, Watched, OwnThread, JoinedThread, StopButton, AnsweredLast, Woken, Answers, Elected,
		ContinueButton, FollowedUp, NamedBot:
		return true
	default:
		return false
	}
}

var sentences = map[Reason]string{
	Mentioned:    "It mentions AGENT.",
	Direct:       "It is a direct message to AGENT.",
	RepliedTo:    "It replies to a message by AGENT.",
	Watched:      "It was posted in a channel that AGENT alone watches.",
	OwnThread:    "It is a reply in a thread that is AGENT's own.",
	JoinedThread: "It is a reply in a thread that AGENT has answered in and follows.",
	StopButton:   "It is a press of AGENT's stop button.",
	AnsweredLast: "It is a command in a thread where AGENT answered last.",
	Answers:      "It answers a question by AGENT.",
	Elected:      "It addresses nobody, and the channel's reply mode chose AGENT.",
	NotElected: "AGENT left it alone because it addresses nobody, " +
		"and the election chose another agent or none, or could not be held.",
	Overtaken: "AGENT left it alone because the room went on while its paced answer was waiting.",
	Woken:     "It is a wake or a trigger for AGENT.",

	ContinueButton: "It is a press of the Continue button under a turn by AGENT.",
	FollowedUp:     "It is a turn that Parley began for AGENT, as for news of a pull request that AGENT opened.",
	Tied:           "It is on a pull request that AGENT opened, so it went to the conversation that did that.",

	Changed:        "AGENT ignored a change that is not its author's own edit, such as a link's preview.",
	SystemNotice:   "AGENT left it alone because it is a notice by the surface, not a person's post.",
	ForOtherAgent:  "AGENT left it alone because it names only other agents.",
	ForOtherPerson: "AGENT left it alone because it opens by naming another person.",
	NotMentioned:   "AGENT left it alone because it has no mention of AGENT outside code, quotes and forwarded text.",
	SharedChannel:  "AGENT left it alone because several agents watch that channel and it mentions none of them.",
	NotOwnThread: "AGENT left it alone because the thread began for another purpose, " +
		"so each message there needs a mention.",
	NotFollowed: "AGENT left it alone because its `follow` setting asks for a mention in that thread.",

	NotLast: "AGENT left it alone because it is a command with no mention, and another agent answered there last.",

	Disabled:   "AGENT left it alone because it was switched off.",
	NoLogin:    "AGENT asked the sender to connect a login, since each person pays for their own turns.",
	Leaked:     "AGENT discarded it because it held a key.",
	Undecided:  "It is stored, and waits for the surface to say who sent it and where.",
	NotAllowed: "AGENT left it alone because its `allow` setting does not include the sender.",
	TooOld:     "AGENT asked for it again because it was over an hour old when it arrived.",
	Command:    "It is a command to AGENT.",
	Broken:     "AGENT could not take it because something went wrong in Parley. The server's log has the cause.",
	Vanished:   "AGENT left it alone because what it is about is deleted, or closed to the app.",
	NoAgent:    "It was left alone because AGENT was no longer configured on that surface.",
}

// Sentence says the reason in words, about the named agent.
func (r Reason) Sentence(agent string) string {
	return strings.ReplaceAll(cmp.Or(sentences[r], editSentences[r], botSentences[r]), "AGENT", agent)
}
