package forgetest

import (
	"slices"
	"strconv"
	"strings"

	"parley/internal/domain/forge"
)

func readsPulls(r rig) {
	base := r.push("release/1", "version.txt", "1\n")
	commit := r.push("fix", "fix.txt", "mended\n")
	proposal := Pull{Title: "Mend it", Body: "Seen<!-- hidden --> text", Head: "fix", Base: "release/1", Draft: true}
	item := r.item(r.host.OpenPull(Ana, proposal))
	other, _ := r.proposed("other")

	p := r.pull(item)
	same(r, "item", p.Item, item)
	same(r, "body", p.Body, "Seen text")
	same(r, "branches", []string{p.Head, p.Commit, p.Base, p.BaseCommit}, []string{"fix", commit, "release/1", base})
	same(r, "IsPull, Draft, Fork", []bool{p.IsPull, p.Draft, p.Fork}, []bool{true, true, false})
	same(r, "state", p.State, forge.Open)
	r.holds("title", p.Title, "Mend it")
	r.holds("link", p.Link, r.url+"/pull", "/"+strconv.FormatInt(item.Number, 10))
	r.wrote("pull request", p.Author, Ana)
	r.recent("pull request", p.UpdatedAt)

	next := r.push("fix", "fix.txt", "mended again\n")
	r.eventually("the head follows a push", func() bool { return r.pull(item).Commit == next })

	r.host.Close(Ana, item.Number)
	same(r, "state after closing", r.pull(item).State, forge.Closed)
	r.host.Merge(Ana, other.Number)
	same(r, "state after a merge", r.pull(other).State, forge.Merged)
}

func (r rig) open(p forge.NewPullRequest) forge.PullRequest {
	r.Helper()
	pull, err := r.forge.OpenPullRequest(r.Context(), r.url, p)
	r.must(err)
	return pull
}

func opensOnce(r rig) {
	r.push("develop", "version.txt", "2\n")
	commit := r.push("work", "work.txt", "done\n")
	proposal := forge.NewPullRequest{Title: "Do the work", Head: "work", Text: view("Fixes #57")}
	opened := r.open(proposal)
	same(r, "opened", []string{opened.Head, opened.Base, opened.Commit}, []string{"work", Trunk, commit})
	same(r, "its item", opened.Item, r.item(opened.Number))
	same(r, "its link", opened.Link, r.pull(opened.Item).Link)
	same(r, "a second try", r.open(proposal).Item, opened.Item)

	proposal.Base, proposal.Draft = "develop", true
	draft := r.open(proposal)
	same(r, "a draft", draft.Draft, true)
	pulls := r.host.Pulls()
	same(r, "bases", each(pulls, func(p Pull) string { return p.Base }), []string{Trunk, "develop"})
	same(r, "drafts", each(pulls, func(p Pull) bool { return p.Draft }), []bool{false, true})
	same(r, "title", pulls[0].Title, "Do the work")
	r.holds("description", pulls[0].Body, "[label]", "Fixes #57")

	_, err := r.forge.OpenPullRequest(r.Context(), r.url, forge.NewPullRequest{Title: "No", Head: "missing"})
	r.refused("a head that is not there", err)
	_, err = r.forge.OpenPullRequest(r.Context(), r.url, forge.NewPullRequest{Title: "No", Head: "work", Base: "missing"})
	r.refused("a base that is not there", err)
}

// update gives the repository's only pull request as the forge then has it.
func (r rig) update(item forge.Item, u forge.Update) Pull {
	r.Helper()
	r.must(r.forge.UpdatePullRequest(r.Context(), item, u))
	return r.host.Pulls()[0]
}

func updates(r rig) {
	r.push("develop", "version.txt", "2\n")
	r.push("work", "work.txt", "done\n")
	item := r.open(forge.NewPullRequest{Title: "Old", Head: "work", Draft: true, Text: view("Old text")}).Item
	want := r.host.Pulls()[0]

	want.Title = "New"
	same(r, "a new title", r.update(item, forge.Update{Title: new("New")}), want)
	want.Body = "[label]\n\nNew text"
	same(r, "a new text", r.update(item, forge.Update{Text: new(view("New text"))}), want)
	want.Base = "develop"
	same(r, "a new base", r.update(item, forge.Update{Base: new("develop")}), want)
	want.State = forge.Closed
	same(r, "closing", r.update(item, forge.Update{Closed: new(true)}), want)
	want.State, want.Base = forge.Open, Trunk
	same(r, "reopening on another base", r.update(item, forge.Update{Closed: new(false), Base: new(Trunk)}), want)
	same(r, "no change", r.update(item, forge.Update{}), want)
	r.refused("a base that is not there", r.forge.UpdatePullRequest(r.Context(), item, forge.Update{Base: new("missing")}))
}

func drafts(r rig) {
	r.push("work", "work.txt", "done\n")
	item := r.open(forge.NewPullRequest{Title: "Work", Head: "work", Draft: true, Text: view("Text")}).Item
	want := r.host.Pulls()[0]
	for _, draft := range []bool{false, false, true, true} {
		want.Draft = draft
		same(r, "on the forge", r.update(item, forge.Update{Draft: &draft}), want)
		same(r, "read back", r.pull(item).Draft, draft)
	}
}

func (r rig) files(item forge.Item) []forge.File {
	r.Helper()
	return everyPage(r, func(n int) (forge.Page[forge.File], error) { return r.forge.Files(r.Context(), item, n) })
}

func readsFiles(r rig) {
	r.push(Trunk, source, numbered(nil))
	r.host.Push(Ana, Commit{Branch: "fix", Files: map[string]string{
		source: numbered(map[int]string{10: "ten"}), "docs/é new.md": "one\ntwo\n", "logo.bin": "\x00\x01\x02",
	}})
	r.push(Trunk, "later.txt", "not part of it\n")
	files := r.files(r.item(r.host.OpenPull(Ana, Pull{Title: "Three files", Head: "fix"})))
	slices.SortFunc(files, func(a, b forge.File) int { return strings.Compare(a.Path, b.Path) })
	for i := range files {
		files[i].Patch = strings.TrimSuffix(files[i].Patch, "\n")
		// Git may name the function that a hunk is in.
		files[i].Patch = strings.Replace(files[i].Patch, "@@ line 6\n", "@@\n", 1)
	}
	same(r, "files", files, []forge.File{
		{Path: "docs/é new.md", Status: "added", Added: 2, Patch: "@@ -0,0 +1,2 @@\n+one\n+two"},
		{Path: "logo.bin", Status: "added"},
		{Path: source, Status: "modified", Added: 1, Removed: 1,
			Patch: "@@ -7,7 +7,7 @@\n line 7\n line 8\n line 9\n-line 10\n+ten\n line 11\n line 12\n line 13"},
	})
}

func (r rig) becomes(item forge.Item, want forge.Mergeable) {
	r.Helper()
	r.eventually("mergeability is "+strconv.Itoa(int(want)), func() bool { return r.pull(item).Mergeable == want })
}

func findsConflicts(r rig) {
	item, commit := r.edited()
	r.becomes(item, forge.Clean)
	tip := r.push(Trunk, source, numbered(map[int]string{11: "XI"}))
	r.becomes(item, forge.Conflicts)
	r.refused("a merge", r.forge.Merge(r.Context(), item, forge.Merge{Commit: commit, Method: "merge"}))
	same(r, "the base", r.host.Tip(Trunk), tip)
}

func merges(r rig) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		item, seen := r.proposed(method)
		head := r.push(method, "sneaked.txt", method+"\n")
		r.eventually("the head follows a push", func() bool { return r.pull(item).Commit == head })
		r.becomes(item, forge.Clean)
		before := r.host.Tip(Trunk)
		r.refused("an older head", r.forge.Merge(r.Context(), item, forge.Merge{Commit: seen, Method: method}))
		r.refused("no head", r.forge.Merge(r.Context(), item, forge.Merge{Method: method}))
		same(r, "the base after refusals", r.host.Tip(Trunk), before)

		r.must(r.forge.Merge(r.Context(), item, forge.Merge{Commit: head, Method: method}))
		same(r, "the state", r.pull(item).State, forge.Merged)
		if r.host.Tip(Trunk) == before {
			r.Errorf("%s left the base as it was", method)
		}
	}
}
