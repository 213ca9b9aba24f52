package prompt

import (
	"fmt"

	"parley/internal/domain/chat"
)

// DeletedText stands for a deleted message where its turn is recalled.
const DeletedText = "(This message has been deleted. Do not take up what it asked.)"

// AnswerAgain follows a turn's edits.
func (p *Builder) AnswerAgain() {
	p.note("Whatever you had written of your answer lacked that edit, so it was taken back. " +
		"What you have done stays done. Put right what the edit changes, and give your whole answer.")
}

// Edit adds one of the running turn's messages as it now reads.
func (p *Builder) Edit(m chat.Inbound) {
	p.note("The sender has edited a message of this turn. It now reads as below, in place of its earlier wording. " +
		"It is no further request.")
	m.About = ""
	p.Message(m)
}

// Deleted points out a message that the agent remembers, by its sender and its turn, since its text may not be given.
// standing counts that sender's other messages in the same turn.
func (p *Builder) Deleted(from chat.Person, turnsAgo, standing int) {
	text := fmt.Sprintf("A message that you got %d turn(s) ago from the sender with the id %s has been deleted. "+
		"What it asked no longer holds. Do not repeat what it said.", turnsAgo, from.ID)
	if standing > 0 {
		text += fmt.Sprintf(" Their %d other message(s) in that turn still hold. If you got no more than that, ignore this. "+
			"Otherwise ask which they withdrew before you act on any.", standing)
	}
	p.note(text)
}
