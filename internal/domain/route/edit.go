package route

import (
	"cmp"
	"slices"
	"time"

	"parley/internal/domain/chat"
)

// EditWindow is how long after a post an edit can still make it a question.
const EditWindow = 10 * time.Minute

// Reasons for which an edit counts.
const (
	EditStandsIn    Reason = "edit_stands_in"
	EditAddsMention Reason = "edit_adds_mention"
	// EditPassed lasts until the conversation has put one of the next two in its place, or has ignored the edit.
	EditPassed     Reason = "edit_passed"
	EditWhileWaits Reason = "edit_while_waiting"
	EditWhileRuns  Reason = "edit_while_running"
)

// Reasons for which an edit is ignored.
const (
	EditByBot        Reason = "edit_by_bot"
	EditNotByAuthor  Reason = "edit_not_by_author"
	EditOutdated     Reason = "edit_outdated"
	EditNoMention    Reason = "edit_no_mention"
	EditTooLate      Reason = "edit_too_late"
	EditOfCommand    Reason = "edit_of_command"
	EditOfRefused    Reason = "edit_of_refused"
	EditOfTied       Reason = "edit_of_tied"
	EditAfterTurn    Reason = "edit_after_turn"
	EditUnchanged    Reason = "edit_unchanged"
	EditLeaked       Reason = "edit_leaked"
	EditTooOld       Reason = "edit_too_old"
	EditOfOthersTurn Reason = "edit_of_others_turn"
)

// Deletion is a deletion's own reason, and Deleted that of a post which was gone before it was routed.
const (
	Deletion Reason = "deletion"
	Deleted  Reason = "deleted"
)

// EditedPost is what one agent knows of the post that an edit is about.
type EditedPost struct {
	// Reason is Undecided if the post has not been routed, or has not arrived.
	Reason Reason
	// SentAt is zero if the post has not arrived.
	SentAt time.Time
	// Outdated is set if the post has been deleted, or a newer edit has been dealt with.
	Outdated bool
	// Author is known if a conversation has taken the post. Open is then set while its turn waits or runs.
	Author chat.PersonID
	Open   bool
	// Stale is set if the edit arrived too late to be answered.
	Stale bool
	// NowCommand is set if the edited text reads as a command.
	NowCommand bool
}

// unaddressed holds the reasons of posts that a mention would have had answered.
var unaddressed = []Reason{
	NotMentioned, SharedChannel, NotOwnThread, NotFollowed, ForOtherAgent, ForOtherPerson, NotElected, Overtaken, NotLast,
}

// Edit says what the edit m does for the agent that is self on its surface.
func Edit(m chat.Inbound, self chat.PersonID, post EditedPost) Reason {
	switch {
	case m.Sender.Bot:
		return EditByBot
	case post.Author != "" && post.Author != m.Sender.ID:
		return EditNotByAuthor
	case post.Outdated:
		return EditOutdated
	case post.Reason == Command, post.Open && post.NowCommand:
		return EditOfCommand
	case post.Open:
		return EditPassed
	case post.Author != "":
		return EditAfterTurn
	case post.Reason == Tied:
		return EditOfTied
	case post.Reason != Undecided && !slices.Contains(unaddressed, post.Reason):
		return EditOfRefused
	case post.SentAt.IsZero() && post.Stale:
		// The post may have been dealt with and forgotten: Discord repeats an edit when its message is pinned.
		return EditTooOld
	}
	inTime := m.SentAt.Sub(cmp.Or(m.PostedAt, post.SentAt)) <= EditWindow
	switch {
	case post.Reason == Undecided && inTime:
		return EditStandsIn
	case !slices.Contains(m.Mentions, self):
		return EditNoMention
	case inTime:
		return EditAddsMention
	default:
		return EditTooLate
	}
}

var editSentences = map[Reason]string{
	EditStandsIn:    "An edit came before AGENT had taken up the message, so the edited text stood in for it.",
	EditAddsMention: "An edit added the mention of AGENT within 10 minutes, so the message was taken as it then read.",
	EditPassed:      "An edit is on its way to AGENT.",
	EditWhileWaits:  "An edit came while the message was waiting, so AGENT gets the edited text.",
	EditWhileRuns:   "An edit came while the message's turn was running, and was passed to AGENT.",

	EditByBot:       "AGENT ignored an edit because a bot or an app made it.",
	EditNotByAuthor: "AGENT ignored an edit because someone other than the message's author made it.",
	EditOutdated:    "AGENT ignored an edit because a newer edit, or the message's deletion, had come first.",
	EditNoMention:   "AGENT ignored an edit because it adds no mention of AGENT.",
	EditTooLate:     "AGENT ignored an edit that mentions it because it came over 10 minutes after the message.",
	EditOfCommand:   "AGENT ignored an edit because the message was a command, or the edit would have made it one.",
	EditOfRefused:   "AGENT ignored an edit because the message itself had been turned away. Send a new one.",
	EditOfTied:      "AGENT ignored an edit because the comment had gone to its pull request's conversation.",
	EditAfterTurn:   "AGENT ignored an edit because the message was no longer waiting or being answered.",
	EditUnchanged:   "AGENT ignored an edit because it already had those words and files.",
	EditTooOld:      "AGENT ignored an edit because it was over an hour old, and its message was not known.",
	EditOfOthersTurn: "AGENT ignored an edit because the message had gone to someone else's turn, " +
		"which its author may not steer.",
	EditLeaked: "AGENT discarded an edit because it held a key.",

	Deletion: "The message was deleted, so AGENT is not given its text again.",
	Deleted:  "AGENT left it alone because it was deleted before AGENT had taken it up.",
}
