package chat

// FollowUp is why Parley gives a conversation a turn that nobody asked for just now.
type FollowUp struct {
	// Tie is set for news of a pull request. It is the id under which that is tied to the conversation, and Commit was
	// its head.
	Tie    string `json:"tie,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Round is set for a child's task, and for the results of children. It is the turn that asked for them.
	Round TurnID `json:"round,omitempty"`
	// Reminder is set when the agent has asked to look again. It is the id of that reminder.
	Reminder string `json:"reminder,omitempty"`
	// Say tells the thread what began the turn. Every follow-up has it.
	Say string `json:"say"`
}

// IsFollowUp reports whether Parley sent the message in the name of its Sender, who is not present.
func (m Inbound) IsFollowUp() bool { return m.FollowUp != FollowUp{} }

// IsPullNews reports whether the message is a follow-up about a pull request.
func (m Inbound) IsPullNews() bool { return m.FollowUp.Tie != "" }

// IsTask reports whether the message gives a child its task.
func (m Inbound) IsTask() bool { return m.Child != "" && m.FollowUp.Round != "" }

// Named opens a line about the message with the name of its child, if it is for one.
func (m Inbound) Named(line string) string {
	if m.Child == "" {
		return line
	}
	return m.Child + ": " + line
}

// Author is who wrote the message's text.
func (m Inbound) Author() Person {
	if m.IsFollowUp() {
		return Person{ID: Platform.ID, Name: "Parley"}
	}
	return m.Sender
}
