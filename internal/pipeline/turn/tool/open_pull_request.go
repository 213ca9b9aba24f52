package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/turnspec"
	"parley/internal/surface"
)

var openPullRequest = define(definition{
	Name:        "open_pull_request",
	Description: "Open a pull request from a branch of yours that you have pushed.",
	Schema: `{"type":"object","required":["title","text"],"properties":{
		"title":{"type":"string","minLength":1,"maxLength":200},
		"text":{"type":"string","maxLength":40000,"description":"Markdown."},
		"repository":{"type":"string","description":"Its URL, if you have several."},
		"branch":{"type":"string","description":"The default is this conversation's own."},
		"base":{"type":"string","description":"The default is the default branch."},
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

// mayHaveRepoOnForge counts the patterns too, since an agent reads its tools before any repository is added.
func mayHaveRepoOnForge(spec turnspec.Spec, guard *turnspec.Guard) bool {
	onForge := func(pattern git.Repo) bool {
		_, ok := guard.Forge(strings.ReplaceAll(pattern.URL, "*", "x"))
		return ok
	}
	return len(reposOnForges(guard)) > 0 || slices.ContainsFunc(spec.Agent.RepoPatterns, onForge)
}

// reposOnForges lists the turn's repositories on whose hosts the agent has an app.
func reposOnForges(guard *turnspec.Guard) (repos []git.Repo) {
	for _, repo := range guard.Repos() {
		if _, ok := guard.Forge(repo.URL); ok {
			repos = append(repos, repo)
		}
	}
	return repos
}

func runOpenPullRequest(ctx context.Context, c call, a openPullRequestArguments) (string, error) {
	repos := reposOnForges(c.Guard)
	if a.Repository != "" {
		repos = slices.DeleteFunc(repos, func(r git.Repo) bool { return !r.Is(a.Repository) })
	}
	if len(repos) != 1 {
		return "", errors.New("give repository as the URL of one of yours")
	}
	if _, err := c.Guard.Repo(ctx, repos[0].URL); err != nil {
		return "", err
	}
	own := c.Spec.OwnBranch()
	branch := cmp.Or(a.Branch, own)
	if branch != own && !strings.HasPrefix(branch, own+"-") {
		return "", fmt.Errorf("the branch must be %s, or begin with %[1]s-", own)
	}
	masker := c.TurnMasker()
	credit := fmt.Sprintf("Opened by %s for %s on %s.",
		c.Spec.Agent.Handle, c.Spec.Message().Sender.Shown(), c.Spec.Conversation.Surface)
	pull := forge.NewPullRequest{
		Title: masker.Mask(a.Title), Head: branch, Base: a.Base, Draft: a.Draft,
		Text: chat.View{Body: masker.Mask(a.Text), Remark: credit},
	}
	host, _ := c.Guard.Forge(repos[0].URL)
	opened, err := c.Spec.Audience.OpenPullRequest(ctx, c.Pass, host, repos[0].URL, pull)
	if err != nil && surface.Classify(err).Fault == surface.Refused {
		return "", fmt.Errorf("it was not opened: %w", err)
	}
	if err != nil {
		return "", c.Approvals.Conceal("the host did not answer, so it may or may not be open", err)
	}
	return "Opened " + opened.Link, nil
}
