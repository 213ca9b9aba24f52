package compose

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/prompt"
)

// presentTexts has what a conversation's edited and deleted messages now say. The log keeps what they said then.
type presentTexts map[chat.MessageID]string

func loadPresentTexts(ctx context.Context, t Turn) (presentTexts, error) {
	changed, err := t.Store.ChangedInputs(ctx, t.Memory.ID)
	texts := presentTexts{}
	for _, input := range changed {
		m := input.Message.V
		texts[m.ID] = m.Text
		if input.IsDeleted() {
			texts[m.ID] = prompt.DeletedText
		}
	}
	return texts, err
}

// update gives a message's event its present text, and leaves any other event as it is.
func (texts presentTexts) update(body event.Body) event.Body {
	m, isMessage := body.(event.Message)
	text, changed := texts[m.ID]
	// A held turn's log leaves out the text of an answer to its question.
	if !isMessage || !changed || m.Text == "" {
		return body
	}
	m.Text = text
	return m
}
