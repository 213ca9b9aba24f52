package forgetest

import (
	"io"
	"net/mail"
	"strings"

	"parley/internal/domain/forge"
)

func knowsRepositories(r rig) {
	for address, want := range map[string]bool{
		r.url: true, r.url + ".git": true, "https://elsewhere.invalid/acme/app": false, r.url + "/../other": false, "": false,
	} {
		same(r, "Hosts "+address, r.forge.Hosts(address), want)
	}
	public, err := r.forge.IsPublic(r.Context(), r.url+".git")
	r.must(err)
	same(r, "IsPublic", public, false)
	outsiders, err := r.forge.HasOutsiders(r.Context(), r.url+".git")
	r.must(err)
	same(r, "HasOutsiders", outsiders, false)
}

func lendsTokens(r rig) {
	for _, write := range []bool{false, true} {
		token, err := r.forge.IssueToken(r.Context(), r.url+".git", write)
		r.must(err)
		if token == "" {
			r.Error("the token is empty")
		}
		r.must(r.forge.Revoke(r.Context(), token))
	}
	// Revoking a token for git leaves the app its own.
	_, err := r.forge.IsPublic(r.Context(), r.url)
	r.must(err)
}

func namesAuthors(r rig) {
	app, err := r.forge.Committer(r.Context(), r.url)
	r.must(err)
	if app.Name == "" || !strings.Contains(app.Email, "@") {
		r.Errorf("the committer is %+v", app)
	}
	ana, err := r.forge.CoAuthor(r.Context(), r.url, r.host.PersonID(Ana))
	r.must(err)
	_, err = mail.ParseAddress(ana.Email)
	r.must(err)
	r.holds("Ana's address", ana.Email, "ana@", "noreply")
	if ana.Name == "" {
		r.Error("Ana has no name")
	}
}

func refusesWhatIsMissing(r rig) {
	ctx := r.Context()
	issue := r.item(r.host.OpenIssue(Ana, "Not a pull request", ""))
	_, err := r.forge.PullRequest(ctx, issue)
	r.refused("an issue as a pull request", err)

	for what, item := range map[string]forge.Item{
		"a number that is not there":     r.item(999),
		"a repository that is not there": {Repository: r.url + "-missing", Number: issue.Number},
		"a repository on another host":   {Repository: "https://elsewhere.invalid/acme/app", Number: issue.Number},
	} {
		_, err = r.forge.PullRequest(ctx, item)
		r.refused("PullRequest of "+what, err)
		_, err = r.forge.Issue(ctx, item)
		r.refused("Issue of "+what, err)
		_, err = r.forge.Files(ctx, item, 1)
		r.refused("Files of "+what, err)
		_, err = r.forge.Comments(ctx, item, 1)
		r.refused("Comments of "+what, err)
		_, err = r.forge.Reviews(ctx, item, 1)
		r.refused("Reviews of "+what, err)
		_, err = r.forge.LineComments(ctx, item, 1)
		r.refused("LineComments of "+what, err)
		commit := r.host.Tip(Trunk)
		_, err = r.forge.Review(ctx, item, forge.NewReview{Key: "key", Commit: commit, Text: view("Fine.")})
		r.refused("Review of "+what, err)
		r.refused("UpdatePullRequest of "+what, r.forge.UpdatePullRequest(ctx, item, forge.Update{Title: new("New")}))
		r.refused("Resolve of "+what, r.forge.Resolve(ctx, item, "1"))
		r.refused("Merge of "+what, r.forge.Merge(ctx, item, forge.Merge{Commit: commit, Method: "merge"}))
	}

	_, err = r.forge.Search(ctx, r.url+"-missing", forge.Query{}, 1)
	r.refused("Search of a repository that is not there", err)
	_, err = r.forge.Checks(ctx, r.url+"-missing", r.host.Tip(Trunk))
	r.refused("Checks of a repository that is not there", err)
	if r.host.Traits().Logs {
		r.refused("Log of a check that is not there", r.forge.Log(ctx, r.url, "../../999", io.Discard))
	}
}
