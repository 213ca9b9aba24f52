package console

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface/room"
)

// searchView is a page of hits, with what its filters offer.
type searchView struct {
	ops.SearchQuery
	ops.Found
	Names []string
	Rooms []roomChoice
}

type roomChoice struct{ ID, Name string }

func search(v *visit) error {
	s := searchView{SearchQuery: ops.SearchQuery{
		Words: v.value("q"), From: v.value("from"), In: v.value("in"),
		Days: v.number("days", 0, slices.Max(periods)), Before: v.number("before", 0, math.MaxInt64),
	}}
	rooms, err := v.Ops.Rooms.List(v.ctx, v.by)
	if err != nil {
		return err
	}
	for _, r := range rooms {
		name := r.Name
		if r.Kind == store.DM {
			name = "DM: " + v.dmName(r.Name, r.Creator, r.Roster.V)
		}
		s.Rooms = append(s.Rooms, roomChoice{r.ID, name})
	}
	if s.Names, err = v.Ops.People.Names(v.ctx, v.by); err != nil {
		return err
	}
	for _, a := range v.Ops.ListAgents(v.by).Agents {
		s.Names = append(s.Names, a.Handle)
	}
	s.Found, err = v.Ops.Search(v.ctx, v.by, s.SearchQuery)
	return v.show(frame{Title: "Search"}, searchPage(s), err)
}

// older is the path of the next page, with the same filters.
func (s searchView) older() string {
	return withQuery("/search",
		"q", s.Words, "from", s.From, "in", s.In, "days", fmt.Sprint(s.Days), "before", fmt.Sprint(s.Next))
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
