package route

import (
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
)

func TestEDIT3WhatAnEditDoes(t *testing.T) {
	const me, author = "UME", "UAUTHOR"
	posted := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	edit := func(after time.Duration, mentions ...chat.PersonID) chat.Inbound {
		return chat.Inbound{
			Kind: chat.Edited, Sender: chat.Person{ID: author},
			PostedAt: posted, SentAt: posted.Add(after), Mentions: mentions,
		}
	}
	soon, late := edit(EditWindow, me), edit(EditWindow+time.Second, me)
	byBot, undated := soon, soon
	byBot.Sender.Bot = true
	undated.PostedAt = time.Time{}
	open := EditedPost{Reason: Mentioned, Author: author, Open: true}

	for _, c := range []struct {
		name string
		edit chat.Inbound
		post EditedPost
		want Reason
	}{
		{"the mention, at the last moment", soon, EditedPost{Reason: NotMentioned}, EditAddsMention},
		{"the mention, in place of another agent's", soon, EditedPost{Reason: ForOtherAgent}, EditAddsMention},
		{"the mention, a second late", late, EditedPost{Reason: NotMentioned}, EditTooLate},
		{"someone else's mention", edit(0, "UOTHER"), EditedPost{Reason: NotMentioned}, EditNoMention},
		{"dated by the stored post", undated, EditedPost{Reason: NotMentioned, SentAt: posted}, EditAddsMention},
		{"of a post of unknown age", undated, EditedPost{}, EditTooLate},
		{"before its post", edit(time.Second), EditedPost{}, EditStandsIn},
		{"of an old post that never came", late, EditedPost{}, EditTooLate},
		{"long ago, of a post that is forgotten", soon, EditedPost{Stale: true}, EditTooOld},
		{"of an open message, at any age and with no mention", edit(time.Hour), open, EditPassed},
		{"of an answered message", soon, EditedPost{Reason: Mentioned, Author: author}, EditAfterTurn},
		{"of a message whose conversation is erased", soon, EditedPost{Reason: Mentioned}, EditOfRefused},
		{"by another person", soon, EditedPost{Reason: Mentioned, Author: "UOTHER", Open: true}, EditNotByAuthor},
		{"by a bot", byBot, open, EditByBot},
		{"of a bot's post", soon, EditedPost{Reason: FromBot}, EditOfRefused},
		{"of a post with a key", soon, EditedPost{Reason: Leaked}, EditOfRefused},
		{"of a command", soon, EditedPost{Reason: Command}, EditOfCommand},
		{"into a command", soon, EditedPost{Reason: Mentioned, Author: author, Open: true, NowCommand: true}, EditOfCommand},
		{"of a command that never ran", soon, EditedPost{Reason: NotMentioned, NowCommand: true}, EditAddsMention},
		{"of a comment for a pull request's conversation", soon, EditedPost{Reason: Tied}, EditOfTied},
		{"overtaken", soon, EditedPost{Reason: NotMentioned, Outdated: true}, EditOutdated},
	} {
		got := Edit(c.edit, me, c.post)
		if got != c.want || got.Addresses() || !strings.Contains(got.Sentence("echo"), "echo") {
			t.Errorf("%s: %s (%q), want %s", c.name, got, got.Sentence("echo"), c.want)
		}
	}
}
