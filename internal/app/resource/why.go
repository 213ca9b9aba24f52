package resource

import (
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
)

// Explanation is what one agent did about a message.
type Explanation struct {
	Agent        string              `json:"agent"`
	Reason       route.Reason        `json:"reason" doc:"Empty while the message is not routed yet."`
	Say          string              `json:"say" doc:"The reason and the outcome in words."`
	Conversation chat.ConversationID `json:"conversation,omitempty"`
}

// Explanations says what each agent did about a message.
type Explanations struct {
	Explanations []Explanation `json:"explanations" nullable:"false"`
}
