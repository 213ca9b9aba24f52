package deliver

import (
	"context"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// KeptList is a KeptLine with a row for each of several conversations. All of its words are plain text.
type KeptList struct {
	Key, Heading string
	Rows         []KeptRow
	Milestone    bool
}

// KeptRow reads "Name · Status". Conversation is empty if there is none to lead to.
type KeptRow struct {
	Name, Status string
	Conversation chat.ConversationID
}

// KeepList is KeepLine for a list.
func (o *Outbox) KeepList(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, list KeptList) error {
	text := list.markdown(func(id chat.ConversationID) string { return o.pageURL(m, "/threads/"+string(id)) })
	if a, configured := o.apps.Get()[app]; configured && !a.Fits(text) {
		text = list.markdown(func(chat.ConversationID) string { return "" })
	}
	return o.keep(ctx, tx, app, m, list.Key, text, list.Milestone)
}

// markdown links each name to its page. A conversation that has no page is given by its id, for the command line.
func (l KeptList) markdown(page func(chat.ConversationID) string) string {
	lines := []string{plainWords(l.Heading, maxLineTitle), ""}
	for _, row := range l.Rows {
		name := plainWords(row.Name, maxLineName)
		switch address := page(row.Conversation); {
		case row.Conversation == "":
		case address == "":
			name += " (`" + string(row.Conversation) + "`)"
		default:
			name = link(name, targetEscaper.Replace(address))
		}
		lines = append(lines, "- "+joinNote(name, plainWords(row.Status, maxLineStatus)))
	}
	return strings.Join(lines, "\n")
}
