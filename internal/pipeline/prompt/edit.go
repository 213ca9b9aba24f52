package prompt

import "parley/internal/domain/chat"

// DeletedText stands for a deleted message where its turn is recalled.
const DeletedText = "(This message has been deleted. Do not take up what it asked.)"

// Edit tells an agent at work how one of its turn's messages now reads.
func Edit(m chat.Inbound) string {
	var p Builder
	p.edit(m)
	return p.String()
}

// MissedEdits asks again for an answer that was written without these edits.
func MissedEdits(edited []chat.Inbound) string {
	var p Builder
	for _, m := range edited {
		p.edit(m)
	}
	p.note("Your answer was written without that edit, so it was taken back and people will not see it. " +
		"What you have done stays done. Put right what the edit changes, and give your whole answer again.")
	return p.String()
}

func (p *Builder) edit(m chat.Inbound) {
	p.note("The sender has edited a message of this turn. It now reads as below, in place of its earlier wording. " +
		"It is no further request, so give one answer.")
	m.About = ""
	p.Message(m)
	if len(m.Files) > 0 {
		p.note("A file that this edit added cannot be opened. If you lack one, ask for it in a new message.")
	}
}
