package chat

// FollowUp is why Parley gives a conversation a turn that nobody asked for just now.
type FollowUp struct {
	// Tie is the id under which the pull request is tied to the conversation, and Commit was its head.
	Tie    string `json:"tie"`
	Commit string `json:"commit"`
	// Say tells the thread what began the turn.
	Say string `json:"say"`
}

// IsFollowUp reports whether Parley sent the message about a pull request.
func (m Inbound) IsFollowUp() bool { return m.FollowUp.Tie != "" }

// Author is who wrote the message's text.
func (m Inbound) Author() Person {
	if m.IsFollowUp() {
		return Person{ID: Platform.ID, Name: "Parley"}
	}
	return m.Sender
}
