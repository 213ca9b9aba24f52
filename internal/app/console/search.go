package console

import (
	"fmt"
	"regexp"
	"strings"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface/room"
)

func search(v *visit) error {
	hits, err := v.Ops.Search(v.ctx, v.by, v.value("q"))
	return v.show(frame{Title: "Search"}, searchPage(v.value("q"), hits), err)
}

func hitPath(h ops.Hit) string {
	if h.Room != "" {
		return room.Path(h.Room, "") + "/posts/" + h.ID
	}
	return fmt.Sprint(threadPath(h.Conversation), "?from=", h.Seq, "#t-", h.ID)
}

// excerpt is the text around the first term that is found in it, as pieces of which every second is a term.
func excerpt(text, query string) (pieces []string) {
	terms := regexp.MustCompile(`(?i)` + strings.Join(store.Terms(query), "|"))
	if at := terms.FindStringIndex(text); at != nil {
		text = chat.ClipStart(text[:at[0]], 80) + text[at[0]:]
	}
	text = chat.Clip(text, 280)
	end := 0
	for _, at := range terms.FindAllStringIndex(text, -1) {
		pieces = append(pieces, text[end:at[0]], text[at[0]:at[1]])
		end = at[1]
	}
	return append(pieces, text[end:])
}
