package githubtest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/markdown"
	"parley/test/forgetest"
)

// Host plays people and CI in the repository as on any forge.
func (r *Repo) Host() forgetest.Host { return host{r} }

type host struct{ repo *Repo }

func (h host) URL() (link string) {
	h.repo.hub.With(func() { link = h.repo.link() })
	return link
}

// Another is public, so that any token can read it.
func (h host) Another(name string) forgetest.Host {
	r := h.repo.hub.NewRepo(h.repo.owner() + "/" + name)
	r.hub.With(func() { r.Public = true })
	return r.Host()
}

func (host) PersonID(of User) chat.PersonID { return chat.PersonID(strconv.Itoa(userID(of))) }

func (host) Traits() forgetest.Traits {
	return forgetest.Traits{Ranges: true, Logs: true, Resolves: true}
}

func (h host) Push(by User, c forgetest.Commit) string { return h.repo.PushFiles(by, c) }

func (h host) OpenIssue(by User, title, body string, labels ...string) int64 {
	return int64(h.repo.Open(Issue{By: by, Title: title, Body: body, Labels: labels}))
}

func (h host) OpenPull(by User, p forgetest.Pull) int64 {
	return int64(h.repo.Open(Issue{By: by, Title: p.Title, Body: p.Body, Branch: p.Head, Base: p.Base, Draft: p.Draft}))
}

func (h host) Comment(by User, number int64, body string) { h.repo.Say(by, int(number), body) }

func (h host) Review(by User, number int64, r forgetest.Review) {
	g := h.repo.hub
	comments := mapped(r.Comments, func(c forgetest.LineComment) Comment {
		return Comment{Body: c.Body, Path: c.Lines.Path, First: c.Lines.First, Last: c.Lines.Last, Old: c.Lines.Old}
	})
	g.With(func() {
		i := h.repo.issue(int(number))
		for _, m := range comments {
			if _, refusal := i.locate(i.Commit, m); refusal != "" {
				g.T.Errorf("%s cannot comment on line %d of %s: %s", by, m.Last, m.Path, refusal)
			}
		}
	})
	g.Submit(h.repo.BeginReview(by, int(number), comments...), r.Verdict, r.Body)
}

func (h host) Reply(by User, number int64, to, body string) {
	g := h.repo.hub
	var root *Comment
	g.With(func() {
		root = first(h.repo.issue(int(number)).comments(), func(m *Comment) bool {
			return m.onLines() && m.Under == 0 && strings.Contains(m.Body, to)
		})
	})
	if root == nil {
		g.T.Fatalf("no review thread begins with %q", to)
	}
	g.Submit(h.repo.BeginReview(by, int(number), Comment{Body: body, Under: root.ID}), forge.Commented, "")
}

func (h host) SetCheck(c forgetest.Check) { h.repo.SetCheck(checkFrom(c)) }

func (h host) Merge(by User, number int64) { h.repo.Merge(by, int(number)) }

func (h host) Close(by User, number int64) { h.repo.SetClosed(by, int(number), true) }

func (h host) Tip(branch string) string { return h.repo.Tip(branch) }

func (h host) Pulls() []forgetest.Pull {
	h.repo.hub.Lock()
	defer h.repo.hub.Unlock()
	return mapped(where(h.repo.issues, (*Issue).isPull), func(i *Issue) forgetest.Pull {
		p := forgetest.Pull{
			Title: i.Title, Body: i.Body, Head: i.Branch, Base: i.Base, Draft: i.Draft,
			Number: int64(i.Number), State: forge.State(i.state()),
		}
		if i.mergeCommit != "" {
			p.State = forge.Merged
		}
		return p
	})
}

func (h host) Posts(number int64) (all []forgetest.Post) {
	g := h.repo.hub
	g.Lock()
	defer g.Unlock()
	i := h.repo.issue(int(number))
	reviews := where(g.reviews, func(v *review) bool { return v.on == i && v.by == App && v.body != "" })
	// addReviews puts a review before its own comments.
	addReviews := func(before int) {
		for len(reviews) > 0 && reviews[0].after-len(reviews[0].comments) < before {
			all = append(all, forgetest.Post{Body: reviews[0].body, Verdict: forge.Verdict(strings.ToLower(reviews[0].state))})
			reviews = reviews[1:]
		}
	}
	for _, m := range where(g.comments, func(m *Comment) bool { return m.on == i && m.By == App && m.visible() }) {
		addReviews(m.ID)
		p := forgetest.Post{Body: m.Body, Lines: forge.Lines{Path: m.Path, First: m.First, Last: m.Last, Old: m.Old}}
		if m.First == 0 {
			p.Lines.First = m.Last
		}
		if m.Under != 0 {
			p.ReplyTo = g.comments[m.Under-1].Body
		}
		all = append(all, p)
	}
	addReviews(len(g.comments) + 1)
	return all
}

var mentionOfEve = regexp.MustCompile(`(?i)(?:^|[^\w/])(@eve)\b`)

func (h host) Pinged() bool {
	var own []Issue
	var texts []string
	h.repo.hub.With(func() { own = mapped(h.repo.issues, func(i *Issue) Issue { return *i }) })
	for _, i := range own {
		if i.By == App {
			texts = append(texts, i.Title, i.Body)
		}
		for _, p := range h.Posts(int64(i.Number)) {
			texts = append(texts, p.Body)
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool { return len(markdown.Find(text, mentionOfEve, true)) > 0 })
}
