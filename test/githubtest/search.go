package githubtest

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	st "parley/test/surfacetest"
)

// maxResults is how far into a search GitHub lets a caller page.
const maxResults = 1000

// searchTerm is a word or a phrase in quotes, perhaps after a minus or a qualifier.
var searchTerm = regexp.MustCompile(`(-?)(?:(\w+):)?(?:"([^"]*)"|(\S+))`)

// search is a query. Several scopes widen it, and all else narrows it.
type search struct {
	scopes  []*Repo
	filters []func(*Issue) bool
	hasKind bool
	length  int
}

func (g *GitHub) serveSearch() {
	g.on("GET", "/search/issues", g.withToken(func(c call) st.Answer {
		// A token finds what is in public repositories too.
		readable := where(g.repos, func(r *Repo) bool { return r.Public || c.token.reaches(r) })
		s, refusal := readSearch(c.query("q"), readable)
		if refusal != "" {
			return invalid("Search", "q", "invalid", refusal)
		}
		if page, _ := strconv.Atoi(c.query("page")); (page-1)*pageSize(c) >= maxResults {
			return failure(http.StatusUnprocessableEntity, "Only the first 1000 search results are available")
		}
		var found []*Issue
		for _, r := range readable {
			if len(s.scopes) == 0 || slices.Contains(s.scopes, r) {
				found = append(found, where(r.issues, s.finds)...)
			}
		}
		found = ordered(found, c.query("sort"), c.query("order"))
		page, header := pageOf(g, c, found[:min(len(found), maxResults)])
		return st.Answer{Header: header, Body: st.JSON(`{"total_count":%s,"incomplete_results":false,"items":%s}`,
			len(found), mapped(page, (*Issue).asIssue))}
	}))
}

func (s search) finds(i *Issue) bool {
	return !i.deleted && !slices.ContainsFunc(s.filters, func(fits func(*Issue) bool) bool { return !fits(i) })
}

func readSearch(q string, readable []*Repo) (s search, refusal string) {
	for _, m := range searchTerm.FindAllStringSubmatch(q, -1) {
		negated, qualifier, value := m[1] != "", strings.ToLower(m[2]), m[3]+m[4]
		switch {
		case qualifier == "repo" || qualifier == "org" || qualifier == "user":
			named := where(readable, func(r *Repo) bool { return strings.EqualFold(r.fullName, value) || r.owner() == value })
			if len(named) == 0 {
				return s, "The listed users and repositories cannot be searched either because the resources do not exist " +
					"or you do not have permission to view them."
			}
			s.scopes = append(s.scopes, named...)
		case m[0] == "OR":
			// What follows is free of the scope before it.
			s.scopes, s.filters = nil, nil
		default:
			fits := s.filter(qualifier, value)
			s.filters = append(s.filters, func(i *Issue) bool { return fits(i) != negated })
		}
	}
	if !s.hasKind {
		return s, "Query must include 'is:issue' or 'is:pull-request'"
	}
	if s.length > 256 {
		return s, "The search is longer than 256 characters."
	}
	return s, ""
}

func (s *search) filter(qualifier, value string) func(*Issue) bool {
	switch qualifier + ":" + value {
	case "is:issue", "type:issue":
		s.hasKind = true
		return func(i *Issue) bool { return !i.isPull() }
	case "is:pr", "type:pr", "is:pull-request":
		s.hasKind = true
		return (*Issue).isPull
	case "is:open", "is:closed", "state:open", "state:closed":
		return func(i *Issue) bool { return i.state() == value }
	case "is:merged":
		return func(i *Issue) bool { return i.mergeCommit != "" }
	}
	switch qualifier {
	case "label":
		return func(i *Issue) bool { return i.hasLabel(value) }
	case "author":
		return func(i *Issue) bool { return string(i.By) == value }
	case "in", "sort":
		return func(*Issue) bool { return true }
	}
	s.length += len(value)
	words := strings.ToLower(strings.TrimPrefix(qualifier+":"+value, ":"))
	return func(i *Issue) bool {
		text := append(mapped(i.comments(), func(m *Comment) string { return m.Body }), i.Title, i.Body)
		return strings.Contains(strings.ToLower(strings.Join(text, "\n")), words)
	}
}
