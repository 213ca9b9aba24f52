package forgetest

import (
	"context"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
)

type commentList func(context.Context, forge.Item, int) (forge.Page[forge.Comment], error)

func (r rig) read(list commentList, item forge.Item) []forge.Comment {
	r.Helper()
	return everyPage(r, func(n int) (forge.Page[forge.Comment], error) { return list(r.Context(), item, n) })
}

func bodies(all []forge.Comment) []string {
	return each(all, func(c forge.Comment) string { return c.Body })
}

func (r rig) saying(all []forge.Comment, text string) forge.Comment {
	r.Helper()
	i := slices.IndexFunc(all, func(c forge.Comment) bool { return strings.Contains(c.Body, text) })
	if i < 0 {
		r.Fatalf("%q is not among %q", text, bodies(all))
	}
	return all[i]
}

func (r rig) posted(item forge.Item, text string) Post {
	r.Helper()
	all := r.host.Posts(item.Number)
	i := slices.IndexFunc(all, func(p Post) bool { return strings.Contains(p.Body, text) })
	if i < 0 {
		r.Fatalf("%q is not among %+v", text, all)
	}
	return all[i]
}

func (r rig) post(to chat.Address, text string) chat.MessageID {
	r.Helper()
	id, err := r.forge.Post(r.Context(), to, text, view(text))
	r.must(err)
	return id
}

func readsComments(r rig) {
	pull, _ := r.proposed("fix")
	issue := r.item(r.host.OpenIssue(Ana, "A question", ""))
	for _, item := range []forge.Item{pull, issue} {
		r.host.Comment(Ana, item.Number, "First<!-- hidden -->")
		r.host.Comment(Eve, item.Number, "Second")
		first := r.saying(r.read(r.forge.Comments, item), "First")
		id := r.post(first.Address, "An answer")
		same(r, "where the answer is", r.posted(item, "An answer").Lines, forge.Lines{})

		answer := r.saying(r.read(r.forge.Comments, item), "An answer")
		r.host.Comment(Ana, item.Number, "@"+strings.TrimSuffix(answer.Author.Name, "[bot]")+" thanks")
		all := r.read(r.forge.Comments, item)
		if len(all) != 4 {
			r.Fatalf("the timeline has %q", bodies(all))
		}
		same(r, "bodies", each(all[:3], func(c forge.Comment) string { return strings.TrimSpace(c.Body) }),
			[]string{"First", "Second", "[label]\n\nAn answer"})
		same(r, "mentions", each(all, func(c forge.Comment) bool { return c.MentionsApp }), []bool{false, false, false, true})
		same(r, "the answer's id", answer.ID, id)
		same(r, "the app is a bot", answer.Author.Bot, true)
		r.wrote("the first", all[0].Author, Ana)
		r.wrote("the second", all[1].Author, Eve)
		r.recent("the first", first.At)
		r.holds("link", first.Link, r.url+"/", "#")
	}
	r.post(r.pull(pull).Address, "On the timeline")
	r.saying(r.read(r.forge.Comments, pull), "On the timeline")
}

func readsReviews(r rig) {
	r.push("work", "work.txt", "done\n")
	pull := r.open(forge.NewPullRequest{Title: "Work", Head: "work", Text: view("Text")}).Item
	r.host.Review(Eve, pull.Number, Review{Body: "A thought<!-- hidden -->"})
	r.host.Review(Ana, pull.Number, Review{Verdict: forge.ChangesRequested, Body: "Not yet"})
	asking := r.saying(r.read(r.forge.Reviews, pull), "Not yet")
	same(r, "verdict", asking.Verdict, forge.ChangesRequested)
	r.wrote("review", asking.Author, Ana)
	r.recent("review", asking.At)
	r.holds("link", asking.Link, r.url+"/", "#")

	r.host.Review(Ana, pull.Number, Review{Verdict: forge.Approved})
	all := r.read(r.forge.Reviews, pull)
	same(r, "bodies", bodies(all), []string{"A thought", "Not yet", ""})
	same(r, "verdicts", []forge.Verdict{all[0].Verdict, all[len(all)-1].Verdict},
		[]forge.Verdict{forge.Commented, forge.Approved})
	same(r, "the timeline", bodies(r.read(r.forge.Comments, pull)), nil)

	r.post(asking.Address, "On it")
	r.saying(r.read(r.forge.Comments, pull), "On it")
}

func readsLineComments(r rig) {
	pull, _ := r.edited()
	span := forge.Lines{Path: source, First: 10, Last: 12}
	old := forge.Lines{Path: source, First: 11, Last: 11, Old: true}
	r.host.Review(Eve, pull.Number, Review{Body: "Two things", Comments: []LineComment{
		{Lines: span, Body: "On a range<!-- hidden -->"}, {Lines: old, Body: "On an old line"},
	}})
	r.host.Reply(Ana, pull.Number, "On a range", "A reply")

	all := r.read(r.forge.LineComments, pull)
	same(r, "bodies", bodies(all), []string{"On a range", "On an old line", "A reply"})
	root, other, reply := r.saying(all, "On a range"), r.saying(all, "On an old line"), r.saying(all, "A reply")
	same(r, "lines", []forge.Lines{root.Lines, other.Lines, reply.Lines}, []forge.Lines{r.kept(span), old, r.kept(span)})
	same(r, "threads", []chat.MessageID{root.Thread, other.Thread, reply.Thread},
		[]chat.MessageID{root.ID, other.ID, root.ID})
	same(r, "Outdated, Resolved", []bool{root.Outdated, root.Resolved}, []bool{false, false})
	r.holds("hunk", root.Hunk, "+twelve")
	r.holds("link", root.Link, r.url+"/", "#")
	r.wrote("comment", root.Author, Eve)
	r.wrote("reply", reply.Author, Ana)
	r.recent("comment", root.At)
	same(r, "the timeline", bodies(r.read(r.forge.Comments, pull)), nil)

	r.push("fix", source, "a new first line\n"+numbered(map[int]string{10: "X", 11: "XI", 12: "XII"}))
	r.eventually("the comment is outdated", func() bool {
		root = r.saying(r.read(r.forge.LineComments, pull), "On a range")
		return root.Outdated
	})
	same(r, "the original lines", root.Lines, r.kept(span))
}

func postsReviews(r rig) {
	pull, commit := r.edited()
	span := forge.Lines{Path: source, First: 10, Last: 12}
	one := forge.Lines{Path: source, First: 13, Last: 13}
	old := forge.Lines{Path: source, First: 11, Last: 11, Old: true}
	review := forge.NewReview{Key: "first", Commit: commit, Verdict: forge.ChangesRequested, Text: view("Three things")}
	review.Comments = []forge.NewComment{
		{Lines: span, Body: "On a range"}, {Lines: old, Body: "On an old line"},
		{Lines: one, Body: "Try this", Suggestion: new("thirteen // @decorated")},
	}
	link, err := r.forge.Review(r.Context(), pull, review)
	r.must(err)
	r.holds("link", link, r.url+"/", "#")
	again, err := r.forge.Review(r.Context(), pull, review)
	r.must(err)
	same(r, "the link of a second try", again, link)

	same(r, "posts", len(r.host.Posts(pull.Number)), 4)
	same(r, "verdict", r.posted(pull, "Three things").Verdict, forge.ChangesRequested)
	same(r, "a range", r.posted(pull, "On a range").Lines, r.kept(span))
	same(r, "an old line", r.posted(pull, "On an old line").Lines, old)
	same(r, "one line", r.posted(pull, "Try this").Lines, one)
	r.holds("suggestion", r.posted(pull, "Try this").Body, "\nthirteen // @decorated\n```")

	for _, verdict := range []forge.Verdict{forge.Commented, forge.Approved} {
		text := "It is " + string(verdict)
		bare := forge.NewReview{Key: text, Commit: commit, Verdict: verdict, Text: view(text)}
		_, err = r.forge.Review(r.Context(), pull, bare)
		r.must(err)
		same(r, "verdict", r.posted(pull, text).Verdict, verdict)
	}

	own := r.push("work", "work.txt", "done\n")
	item := r.open(forge.NewPullRequest{Title: "Work", Head: "work", Text: view("Text")}).Item
	approval := forge.NewReview{Key: "own", Commit: own, Verdict: forge.Approved, Text: view("Fine")}
	_, err = r.forge.Review(r.Context(), item, approval)
	r.refused("approving the app's own pull request", err)
}

func answersThreads(r rig) {
	pull, _ := r.edited()
	lines := forge.Lines{Path: source, First: 11, Last: 11}
	r.host.Review(Eve, pull.Number, Review{Comments: []LineComment{
		{Lines: lines, Body: "Why?"}, {Lines: forge.Lines{Path: source, First: 12, Last: 12}, Body: "And this?"},
	}})
	r.host.Reply(Ana, pull.Number, "Why?", "I wonder too")
	reply := r.saying(r.read(r.forge.LineComments, pull), "I wonder too")
	id := r.post(reply.Address, "Because")
	same(r, "the thread answered", r.posted(pull, "Because").ReplyTo, "Why?")
	answer := r.saying(r.read(r.forge.LineComments, pull), "Because")
	same(r, "the answer's id and thread", []chat.MessageID{answer.ID, answer.Thread}, []chat.MessageID{id, reply.Thread})

	err := r.forge.Resolve(r.Context(), pull, reply.Thread)
	if !r.host.Traits().Resolves {
		r.refused("Resolve", err)
		return
	}
	r.must(err)
	r.must(r.forge.Resolve(r.Context(), pull, reply.Thread))
	all := r.read(r.forge.LineComments, pull)
	same(r, "resolved", each(all, func(c forge.Comment) bool { return c.Resolved }), []bool{true, false, true, true})
	other, _ := r.proposed("other")
	r.refused("another pull request's thread", r.forge.Resolve(r.Context(), other, r.saying(all, "And this?").Thread))
}

func pingsNobody(r rig) {
	const loud = "@eve look (@eve), **@eve** and\n@EVE"
	text := chat.View{Label: "[label]", Note: loud, Body: loud, Remark: loud, Footer: loud}
	commit := r.push("work", "work.txt", "done\n")
	pull := r.open(forge.NewPullRequest{Title: "For @eve", Head: "work", Text: text})
	quiet := func(what string) {
		r.Helper()
		if r.host.Pinged() {
			r.Fatalf("%s has pinged Eve", what)
		}
	}
	quiet("a new pull request")
	r.must(r.forge.UpdatePullRequest(r.Context(), pull.Item, forge.Update{Title: new("@eve again"), Text: &text}))
	quiet("an update")
	_, err := r.forge.Post(r.Context(), pull.Address, "key", text)
	r.must(err)
	quiet("a comment")
	comment := forge.NewComment{Lines: forge.Lines{Path: "work.txt", First: 1, Last: 1}, Body: loud}
	suggestion := comment
	suggestion.Body, suggestion.Suggestion = "```\nleft open", new("```\n@eve\n````\n@eve")
	_, err = r.forge.Review(r.Context(), pull.Item, forge.NewReview{
		Key: "key", Commit: commit, Verdict: forge.Commented, Text: text, Comments: []forge.NewComment{comment, suggestion},
	})
	r.must(err)
	quiet("a review")
	same(r, "posts", len(r.host.Posts(pull.Number)), 4)
}
