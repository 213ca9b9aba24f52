package tool

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
)

var openPullRequest = define(definition{
	Name:        "open_pull_request",
	Description: "Open a pull request from a branch of yours that you have pushed.",
	Schema: `{"type":"object","required":["title","text"],"properties":{
		"title":{"type":"string","minLength":1,"maxLength":200},
		"text":{"type":"string","maxLength":40000,"description":"Markdown."},
		"repository":{"type":"string","description":"OWNER/NAME, if you have several."},
		"branch":{"type":"string","description":"The default is this conversation's own."},
		"base":{"type":"string","description":"The default is where your work began."},
		"draft":{"type":"boolean"}}}`,
	Usual:   policy.Allow,
	Offered: mayHaveRepoOnForge,
}, runOpenPullRequest)

type openPullRequestArguments struct {
	Title      string `json:"title"`
	Text       string `json:"text"`
	Repository string `json:"repository"`
	Branch     string `json:"branch"`
	Base       string `json:"base"`
	Draft      bool   `json:"draft"`
}

func runOpenPullRequest(ctx context.Context, c call, a openPullRequestArguments) (string, error) {
	repo, err := c.findRepository(ctx, a.Repository)
	if err != nil {
		return "", err
	}
	branch := cmp.Or(a.Branch, c.Spec.OwnBranch())
	if !c.ownsBranch(branch) {
		return "", fmt.Errorf("the branch must be %s, or begin with %[1]s-", c.Spec.OwnBranch())
	}
	pull := forge.NewPullRequest{
		Title: c.TurnMasker().Mask(a.Title), Head: branch, Base: cmp.Or(a.Base, c.startingBranch(ctx, repo)),
		Draft: a.Draft, Text: c.description(ctx, repo, a.Text),
	}
	opened, err := c.Spec.Audience.OpenPullRequest(ctx, c.Pass, repo.host.Forge, repo.url, pull)
	if err != nil {
		return "", c.notDone("opened", err)
	}
	return "Opened " + opened.Link, nil
}

// startingBranch is the branch on which the work in a repository began. It is empty for the default branch.
func (e Env) startingBranch(ctx context.Context, in repository) string {
	repo, has := e.Guard.Has(in.url)
	if !has {
		repo, _ = e.Guard.Repo(ctx, in.url) // a repository that is gone has no branch
	}
	if repo.Head == "" {
		return repo.Branch
	}
	if branch, isBranch := strings.CutPrefix(repo.Head, "refs/heads/"); isBranch {
		return branch
	}
	// The work stands on a pull request's commits.
	if branch := e.subjectsBranch(ctx, in); branch != "" && !e.ownsBranch(branch) {
		return branch
	}
	return e.Spec.Message().Work.Base
}

// subjectsBranch is the branch of the pull request that the thread is about, or empty if that is no longer open.
func (e Env) subjectsBranch(ctx context.Context, in repository) string {
	c := e.Spec.Conversation
	if branch := e.Spec.PullBranch(); branch != "" || !c.OneShot && !c.IsChild() {
		return branch
	}
	// A trigger's run or a child is not told a branch that it may not push to.
	subject := forge.Item{Repository: in.url, Number: e.Spec.Message().Work.Number}
	pull, err := e.pullAt(ctx, item{Item: subject, host: in.host})
	if err != nil || pull.State != forge.Open || pull.Fork {
		return ""
	}
	return pull.Head
}

// description is the text of a pull request that the conversation opens, with who asked for it and where.
func (e Env) description(ctx context.Context, repo repository, text string) chat.View {
	credit := fmt.Sprintf("Opened by %s for %s on %s.",
		e.Spec.Agent.Handle, e.Spec.Message().Sender.Shown(), e.Spec.Conversation.Surface)
	view := chat.View{Body: e.TurnMasker().Mask(text), Remark: credit}
	if link := e.Spec.Audience.LinkFor(ctx, repo.host, repo.url); link != "" {
		view.Buttons = []chat.Button{{Label: "The thread", URL: link}}
	}
	return view
}
