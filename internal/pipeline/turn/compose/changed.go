package compose

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/prompt"
)

// Edits is the prompt that tells the agent how messages of the running turn now read.
func (d *Draft) Edits(ctx context.Context, edited ...chat.Inbound) (string, error) {
	var p prompt.Builder
	for _, m := range edited {
		// Outsiders may have come since the turn's audience was settled.
		if !m.Public || d.turn.Spec.Audience.Thread() == audience.World {
			if err := addLinks(ctx, d.turn, &p, []chat.Inbound{m}); err != nil {
				return "", err
			}
		}
		p.Edit(m)
		if err := d.addEditedFiles(ctx, &p, m); err != nil {
			return "", err
		}
		if err := addOmissions(ctx, d.turn, &p, m); err != nil {
			return "", err
		}
	}
	p.AnswerAgain()
	return p.String(), nil
}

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
