package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// CatchUp implements surface.BacklogReader. The server repeats no delivery, so the threads that have changed are read.
func (a *App) CatchUp(ctx context.Context, since time.Time, _ []chat.Thread, receive func(chat.Inbound) error) error {
	sink := a.sink.Load()
	if sink == nil {
		return errors.New("the app is not signed in yet")
	}
	var failure error
	for _, account := range a.Accounts {
		threads, err := a.changedThreads(ctx, account, since)
		if err != nil && surface.Classify(err).Final() {
			a.env.Log.Warn("cannot catch up on an account", "account", account, "err", err)
			continue
		}
		if err != nil {
			return err
		}
		for _, at := range slices.Backward(threads) {
			n := arrival{app: a, sink: *sink}
			// One thread that cannot be read does not hold up the others.
			if err := n.catchUp(ctx, at, since, receive); err != nil && !surface.Classify(err).Final() {
				failure = err
			}
		}
	}
	return failure
}

// changedThreads lists an account's issues and pull requests that have changed since a time, the newest first.
func (a *App) changedThreads(ctx context.Context, account string, since time.Time) (all []via, _ error) {
	login, err := a.loginOf(ctx, account)
	if err != nil {
		return nil, err
	}
	path := fmt.Sprintf("/api/v1/repos/issues/search?state=all&owner=%s&%s&", url.QueryEscape(login), sinceQuery(since))
	err = eachPaged(ctx, a, path, func(found sdk.Issue) bool {
		if found.Repository != nil {
			all = append(all, via{Repo: found.Repository.ID, Number: found.Index})
		}
		return true
	})
	return all, err
}

// loginOf reads an entry of Accounts. Only a repository leads from an organisation's id to its name.
func (a *App) loginOf(ctx context.Context, account string) (string, error) {
	id, err := strconv.ParseInt(account, 10, 64)
	if err != nil {
		return account, nil
	}
	anyOne := sdk.SearchRepoOptions{OwnerID: id, ListOptions: sdk.ListOptions{PageSize: 1}}
	repos, _, err := a.client(ctx).SearchRepos(anyOne)
	if err != nil {
		return "", err
	}
	if len(repos) == 0 || repos[0].Owner == nil || repos[0].Owner.ID != id {
		return "", surface.Refusal("the bot can see no repository of the account " + account)
	}
	return repos[0].Owner.UserName, nil
}

func (n *arrival) catchUp(ctx context.Context, at via, since time.Time, receive func(chat.Inbound) error) error {
	if err := n.enter(ctx, at.Repo); err != nil {
		return err
	}
	t, err := n.app.threadIn(ctx, n.repo, at.Number)
	if err != nil {
		return err
	}
	var pull *sdk.PullRequest
	if t.isPull() {
		pull, err = n.app.pull(ctx, n.repo, at.Number)
		if err != nil {
			return err
		}
		if err := n.changed(ctx, forge.Change{Number: at.Number}); err != nil {
			return err
		}
	}
	in := n.inThread(t, pull)
	if !t.issue.Created.Before(since.Truncate(time.Second)) {
		// The event has no labels. Each of those is an event of its own.
		if err := n.sink.Happened(ctx, n.event(t, in, t.issue.Poster, "opened").Occurrence()); err != nil {
			return err
		}
	}
	if err := n.labeled(ctx, t, in, since); err != nil {
		return err
	}
	posts, err := n.app.postsSince(ctx, t, since)
	if err != nil {
		return err
	}
	// Someone other than its author may have made an edit.
	posts = slices.DeleteFunc(posts, func(p post) bool { return p.edited || p.Verdict != "" && p.raw == "" })
	if err := n.app.completeReviews(ctx, t, posts); err != nil {
		return err
	}
	for _, p := range posts {
		m, err := n.posted(ctx, t, in, p)
		if err != nil {
			return err
		}
		m.Late = true
		if err := receive(m); err != nil {
			return err
		}
	}
	return nil
}
