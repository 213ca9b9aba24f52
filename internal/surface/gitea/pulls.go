package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// A draft is a pull request whose title begins with one of the server's prefixes. These are the default ones.
const draftPrefix = "WIP: "

var draftTitle = regexp.MustCompile(`(?i)^(?:(?:WIP:|\[WIP\])\s*)+`)

func (a *App) threadOf(ctx context.Context, item forge.Item) (thread, error) {
	r, err := a.repoAt(ctx, item.Repository)
	if err != nil {
		return thread{}, surface.RefuseGone(err)
	}
	t, err := a.threadIn(ctx, r, item.Number)
	return t, surface.RefuseGone(err)
}

func (a *App) pull(ctx context.Context, r repo, number int64) (*sdk.PullRequest, error) {
	pull, _, err := a.client(ctx).GetPullRequest(r.owner, r.Name, number)
	if err != nil {
		return nil, err
	}
	if pull.Head == nil || pull.Base == nil {
		return nil, surface.Refusal(fmt.Sprintf("the server cannot read the branches of %s#%d", r.FullName, number))
	}
	return pull, nil
}

// isFork is true also of a pull request that was pushed to refs/for/BRANCH, as anyone can who can read. The server
// gives that one the repository itself as its head, and no branch.
func isFork(pull *sdk.PullRequest) bool {
	return pull.Head.RepoID != pull.Base.RepoID || pull.Head.Name == ""
}

// PullRequest implements surface.Forge.
func (a *App) PullRequest(ctx context.Context, item forge.Item) (forge.PullRequest, error) {
	t, err := a.threadOf(ctx, item)
	if err != nil {
		return forge.PullRequest{}, err
	}
	pull, err := a.pull(ctx, t.repo, item.Number)
	if err != nil {
		return forge.PullRequest{}, surface.RefuseGone(err)
	}
	read := a.readPull(t.self, t.repo, pull)
	read.Files = a.opening(t).Files
	return read, nil
}

func (a *App) readPull(self body.App, r repo, pull *sdk.PullRequest) forge.PullRequest {
	asIssue := sdk.Issue{
		Index: pull.Index, HTMLURL: pull.HTMLURL, Title: pull.Title, Body: pull.Body, Poster: pull.Poster,
		State: pull.State, Labels: pull.Labels, PullRequest: &sdk.PullRequestMeta{HasMerged: pull.HasMerged},
	}
	if pull.Updated != nil {
		asIssue.Updated = *pull.Updated
	}
	return forge.PullRequest{
		Issue: a.readIssue(self, r, asIssue),
		Draft: pull.Draft,
		Head:  pull.Head.Name, Commit: pull.Head.Sha,
		Base: pull.Base.Name, BaseCommit: pull.Base.Sha,
		Fork:      isFork(pull),
		Mergeable: a.mergeable(pull),
	}
}

// mergeable reads the server's one flag, which is false for a conflict, for a draft, and while the server is still
// checking. A conflict is what stays unmergeable for longer than a check takes.
func (a *App) mergeable(pull *sdk.PullRequest) forge.Mergeable {
	key := fmt.Sprint(pull.ID, " ", pull.Head.Sha, " ", pull.Base.Sha)
	if pull.Mergeable {
		a.unmergeable.Forget(key)
		return forge.Clean
	}
	holdsBase := pull.MergeBase == pull.Base.Sha
	if pull.Draft || holdsBase || pull.State != sdk.StateOpen {
		return forge.Unknown
	}
	since, _ := a.unmergeable.Get(key, 7*24*time.Hour, func() (time.Time, error) { return time.Now(), nil })
	if time.Since(since) < a.CheckingTakes {
		return forge.Unknown
	}
	return forge.Conflicts
}

// OpenPullRequest implements surface.Forge.
func (a *App) OpenPullRequest(
	ctx context.Context, repository string, p forge.NewPullRequest,
) (forge.PullRequest, error) {
	// The server would read these as another repository's branch.
	if strings.Contains(p.Head+p.Base, ":") || strings.Contains(p.Head+" "+p.Base, "..") {
		return forge.PullRequest{}, surface.Refusal("that is not a branch's name")
	}
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return forge.PullRequest{}, surface.RefuseGone(err)
	}
	option := sdk.CreatePullRequestOption{
		Title: title(surface.Title(p.Title), p.Draft), Body: surface.Comment(p.Text),
		Head: p.Head, Base: cmp.Or(p.Base, r.DefaultBranch),
	}
	pull, _, err := a.clientFor(ctx, gitFor).CreatePullRequest(r.owner, r.Name, option)
	switch statusOf(err) {
	case http.StatusConflict:
		pull, err = a.openPull(ctx, r, option.Head, option.Base)
	case http.StatusNotFound:
		err = surface.Refusal(fmt.Sprintf("the branch %s or %s is not there, or the repository takes no pull requests; "+
			"push the branch first", option.Head, option.Base))
	}
	if err != nil {
		return forge.PullRequest{}, surface.RefuseGone(err)
	}
	return a.PullRequest(ctx, forge.Item{Repository: a.urlOf(r), Number: pull.Index})
}

// openPull looks through the open pull requests. The server's call that takes two branches may give a closed one.
func (a *App) openPull(ctx context.Context, r repo, head, base string) (*sdk.PullRequest, error) {
	found, err := a.openPulls(ctx, r, func(pull *sdk.PullRequest) bool {
		return !isFork(pull) && pull.Head.Name == head && pull.Base.Name == base
	})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, surface.Refusal("the server says that the branch has a pull request, and does not list it")
	}
	return found[0], nil
}

func (a *App) openPulls(ctx context.Context, r repo, fits func(*sdk.PullRequest) bool) ([]*sdk.PullRequest, error) {
	var found []*sdk.PullRequest
	err := eachPaged(ctx, a, r.path("/pulls?state=open&"), func(pull sdk.PullRequest) bool {
		if pull.Head != nil && pull.Base != nil && fits(&pull) {
			pull.Body = cut(pull.Body, len(found))
			found = append(found, &pull)
		}
		return true
	})
	return found, err
}

func title(text string, draft bool) string {
	text = draftTitle.ReplaceAllString(strings.TrimSpace(text), "")
	if draft {
		return draftPrefix + text
	}
	return text
}

// UpdatePullRequest implements surface.Forge.
func (a *App) UpdatePullRequest(ctx context.Context, item forge.Item, u forge.Update) error {
	r, err := a.repoAt(ctx, item.Repository)
	if err != nil {
		return surface.RefuseGone(err)
	}
	pull, err := a.pull(ctx, r, item.Number)
	if err != nil {
		return surface.RefuseGone(err)
	}
	var option sdk.EditPullRequestOption
	draft := *cmp.Or(u.Draft, &pull.Draft)
	if u.Title != nil {
		option.Title = title(surface.Title(*u.Title), draft)
	} else if u.Draft != nil {
		option.Title = title(pull.Title, draft)
	}
	if u.Text != nil {
		option.Body = new(surface.Comment(*u.Text))
	}
	if u.Base != nil {
		option.Base = *u.Base
	}
	if u.Closed != nil && *u.Closed {
		option.State = new(sdk.StateClosed)
	} else if u.Closed != nil {
		option.State = new(sdk.StateOpen)
	}
	edited, _, err := a.clientFor(ctx, gitFor).EditPullRequest(r.owner, r.Name, item.Number, option)
	if err != nil {
		return surface.RefuseGone(err)
	}
	if edited.Draft != draft {
		return surface.Refusal(`this server marks a draft with another prefix than "WIP:"; a person must edit the title`)
	}
	return nil
}

// Merge implements surface.Forge.
func (a *App) Merge(ctx context.Context, item forge.Item, m forge.Merge) error {
	if m.Commit == "" {
		return surface.Refusal("a merge needs the commit that is to be merged")
	}
	r, err := a.repoAt(ctx, item.Repository)
	if err != nil {
		return surface.RefuseGone(err)
	}
	return surface.RefuseGone(a.merge(ctx, r, item.Number, m))
}

// mergeFor bounds a merge's wait for the server's check.
const mergeFor = time.Minute

// merge waits out the check that follows each push to either branch, since an operator has approved this one call.
func (a *App) merge(ctx context.Context, r repo, number int64, m forge.Merge) error {
	option := sdk.MergePullRequestOption{Style: sdk.MergeStyle(cmp.Or(m.Method, "merge")), HeadCommitId: m.Commit}
	deadline := time.Now().Add(mergeFor)
	for {
		_, _, err := a.clientFor(ctx, gitFor).MergePullRequest(r.owner, r.Name, number, option)
		if err == nil || !strings.Contains(err.Error(), "try again later") {
			return err
		}
		pull, err := a.pull(ctx, r, number)
		if err != nil {
			return err
		}
		if a.mergeable(pull) == forge.Conflicts || time.Now().After(deadline) {
			return surface.Refusal("it has conflicts, or the server is still checking whether it merges")
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Complete implements surface.Completer. A comment's event may not say where its pull request's head is.
func (a *App) Complete(ctx context.Context, m *chat.Inbound) error {
	if m.Work.Commit != "" {
		return nil
	}
	t, err := a.threadAt(ctx, m.Address)
	if err != nil || !t.isPull() {
		return err
	}
	pull, err := a.pull(ctx, t.repo, t.issue.Index)
	if err != nil {
		return err
	}
	readHead(&m.Work, pull)
	return nil
}

func readHead(w *chat.Work, pull *sdk.PullRequest) {
	w.Ref = fmt.Sprintf("refs/pull/%d/head", pull.Index)
	w.Commit = pull.Head.Sha
	w.Base = pull.Base.Name
	w.Fork = isFork(pull)
	// The head's ref is the pull request's own once its branch is deleted.
	if !w.Fork && pull.State == sdk.StateOpen && pull.Head.Ref == pull.Head.Name {
		w.Branch = pull.Head.Name
	}
}

func (a *App) readIssue(self body.App, r repo, from sdk.Issue) forge.Issue {
	read := forge.Issue{
		Item: forge.Item{Repository: a.urlOf(r), Number: from.Index},
		Link: from.HTMLURL, Title: from.Title,
		Body:   strings.TrimSpace(body.Shown(cut(from.Body, 0))),
		Author: a.person(self, from.Poster),
		State:  forge.State(from.State), IsPull: from.PullRequest != nil,
		Labels: labelNames(from.Labels), UpdatedAt: from.Updated,
		Address: a.address(via{Repo: r.ID, Number: from.Index}),
	}
	if read.IsPull {
		read.Title = title(from.Title, false)
	}
	if read.IsPull && from.PullRequest.HasMerged {
		read.State = forge.Merged
	}
	return read
}

func labelNames(labels []*sdk.Label) (names []string) {
	for _, label := range labels {
		if label != nil {
			names = append(names, label.Name)
		}
	}
	return names
}
