package forgetest

import (
	"fmt"
	"path"
	"slices"
	"time"

	"parley/internal/domain/forge"
	"parley/internal/surface"
)

func readsIssues(r rig) {
	item := r.item(r.host.OpenIssue(Ana, "It crashes", "At start.<!-- hidden -->", "bug"))
	issue, err := r.forge.Issue(r.Context(), item)
	r.must(err)
	same(r, "item", issue.Item, item)
	same(r, "text", []string{issue.Title, issue.Body}, []string{"It crashes", "At start."})
	same(r, "link", issue.Link, fmt.Sprint(r.url, "/issues/", item.Number))
	same(r, "labels", issue.Labels, []string{"bug"})
	same(r, "state", issue.State, forge.Open)
	same(r, "IsPull", issue.IsPull, false)
	r.wrote("issue", issue.Author, Ana)
	r.recent("issue", issue.UpdatedAt)
	r.post(issue.Address, "Seen")
	r.posted(item, "Seen")

	r.host.Close(Ana, item.Number)
	issue, err = r.forge.Issue(r.Context(), item)
	r.must(err)
	same(r, "state after closing", issue.State, forge.Closed)

	pull, _ := r.proposed("fix")
	r.host.Merge(Ana, pull.Number)
	issue, err = r.forge.Issue(r.Context(), pull)
	r.must(err)
	same(r, "a pull request's IsPull", issue.IsPull, true)
	same(r, "a pull request's state", issue.State, forge.Merged)
	same(r, "a pull request's address", issue.Address, r.pull(pull).Address)
}

func (r rig) search(q forge.Query) []forge.Item {
	r.Helper()
	read := func(n int) (forge.Page[forge.Issue], error) { return r.forge.Search(r.Context(), r.url, q, n) }
	return each(everyPage(r, read), func(i forge.Issue) forge.Item { return i.Item })
}

// finds waits for the forge's index.
func (r rig) finds(q forge.Query, want ...forge.Item) {
	r.Helper()
	r.eventually(fmt.Sprintf("%+v finds %v", q, want), func() bool {
		got := r.search(q)
		slices.SortFunc(got, func(a, b forge.Item) int { return int(a.Number - b.Number) })
		return slices.Equal(got, want)
	})
}

func searches(r rig) {
	crash := r.item(r.host.OpenIssue(Ana, "The walrus crashes", "On a cold start.", "bug", "needs triage"))
	slow := r.item(r.host.OpenIssue(Ana, "The walrus is slow", "Since Tuesday.", "bug"))
	typo := r.item(r.host.OpenIssue(Eve, "A typo", "In the manual."))
	r.host.Close(Ana, slow.Number)
	pull, _ := r.proposed("walrus")
	merged, _ := r.proposed("narwhal")
	r.host.Merge(Ana, merged.Number)

	r.finds(forge.Query{}, crash, slow, typo)
	r.finds(forge.Query{Text: "walrus"}, crash, slow)
	r.finds(forge.Query{Text: "Tuesday"}, slow)
	r.finds(forge.Query{Text: "walrus", State: forge.Open}, crash)
	r.finds(forge.Query{State: forge.Closed}, slow)
	r.finds(forge.Query{Labels: []string{"bug"}}, crash, slow)
	r.finds(forge.Query{Labels: []string{"bug", "needs triage"}}, crash)
	r.finds(forge.Query{Labels: []string{"unheard of"}})
	r.finds(forge.Query{Text: "platypus"})
	r.finds(forge.Query{Pulls: true, Text: "walrus"}, pull)
	r.finds(forge.Query{Pulls: true, State: forge.Closed}, merged)

	// A forge's times are whole seconds.
	time.Sleep(time.Second)
	r.host.Comment(Ana, crash.Number, "Still so.")
	r.eventually("the last changed is first", func() bool { return r.search(forge.Query{})[0] == crash })
}

func searchStaysIn(r rig) {
	other := r.host.Another("vault")
	other.OpenIssue(Ana, "The walrus has a secret", "", "bug")
	own := r.item(r.host.OpenIssue(Ana, "The walrus crashes", ""))
	r.finds(forge.Query{Text: "walrus"}, own)

	owner := path.Base(path.Dir(other.URL()))
	scope := "repo:" + owner + "/" + path.Base(other.URL())
	for _, text := range []string{
		scope, "walrus " + scope, `walrus" ` + scope + ` "walrus`, `walrus\" ` + scope, "walrus OR " + scope,
		"org:" + owner, "user:" + owner + " walrus", "walrus\n" + scope, "walrus&owner=" + owner,
	} {
		for _, q := range []forge.Query{{Text: text}, {Labels: []string{text}}} {
			page, err := r.forge.Search(r.Context(), r.url, q, 1)
			if err != nil && surface.Classify(err).Fault != surface.Refused {
				r.Errorf("%+v: %v", q, err)
			}
			for _, found := range page.Items {
				same(r, fmt.Sprintf("found by %+v", q), found.Title, "The walrus crashes")
			}
		}
	}
}
