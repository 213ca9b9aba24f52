package store

import (
	"context"
	"encoding/json"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/secret"
)

// UntitledBatch is the most that Untitled gives.
const UntitledBatch = 100

// Title gives a conversation's title, also before the job has stored it. It is "" until there is a message that
// everyone in the thread may see.
func (q *Queries) Title(ctx context.Context, c Conversation, masker *secret.Masker) (string, error) {
	if c.Title != "" {
		// A secret may have been configured since.
		return masker.Mask(c.Title), nil
	}
	return q.findTitle(ctx, c.ID, masker)
}

func (q *Queries) findTitle(ctx context.Context, id chat.ConversationID, masker *secret.Masker) (string, error) {
	firsts, err := q.firstMessages(ctx, id)
	if err != nil {
		return "", err
	}
	for _, first := range firsts {
		var m event.Message
		if err := json.Unmarshal([]byte(first.Body), &m); err != nil {
			return "", err
		}
		// A fork's log is copied as it is, but its inputs' ids have the suffixes that its turns' have.
		if _, suffixes, forked := strings.Cut(string(first.ID), "."); forked {
			m.ID += chat.MessageID("." + suffixes)
		}
		// The input has the text as it now reads, and none once the message is deleted.
		input, err := q.GetInput(ctx, id, m.ID)
		if err != nil && !NotFound(err) {
			return "", err
		}
		if input.Edited || !input.DeletedAt.IsZero() {
			m.Text = input.Message.V.Text
		}
		title := chat.Title(masker.MaskInput(m.Text))
		if files := input.Message.V.Files; title == "" && len(files) > 0 {
			title = chat.Title(masker.MaskInput(files[0].Name))
		}
		if title != "" {
			return title, nil
		}
	}
	return "", nil
}

// StoreTitle works a conversation's title out, and makes the conversation findable by it.
func (tx *Tx) StoreTitle(ctx context.Context, id chat.ConversationID, masker *secret.Masker) error {
	// This locks the row, so a change that clears the title comes wholly before or after.
	place, err := tx.markTitled(ctx, id)
	if NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	title, err := tx.findTitle(ctx, id, masker)
	if err != nil {
		return err
	}
	return tx.setTitle(ctx, id, Text(title), " "+strings.Join(wordsOf(title+" "+place), " "))
}

// TitlePattern is a pattern for LIKE, which matches the terms of a title that has a word beginning with each of the
// query's. It is "" for a query with no words.
func TitlePattern(query string) string {
	terms := Terms(query)
	if len(terms) == 0 {
		return ""
	}
	return "% " + strings.Join(terms, "% ") + "%"
}
