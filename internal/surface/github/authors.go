package github

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// Committer implements surface.ForgeAuthors. GitHub knows an app's commits by its bot user, whose id is not the app's.
func (a *App) Committer(ctx context.Context, repository string) (forge.Author, error) {
	slug, err := a.self(ctx)
	if err != nil {
		return forge.Author{}, surface.RefuseGone(err)
	}
	return a.author(ctx, repository, appID(slug), func(users *gh.UsersService) (*gh.User, *gh.Response, error) {
		return users.Get(ctx, slug+"[bot]")
	})
}

// CoAuthor implements surface.ForgeAuthors.
func (a *App) CoAuthor(ctx context.Context, repository string, who chat.PersonID) (forge.Author, error) {
	id, err := strconv.ParseInt(string(who), 10, 64)
	if err != nil {
		return forge.Author{}, surface.Refusal(fmt.Sprintf("%q is not the number of a user on GitHub", who))
	}
	return a.author(ctx, repository, who, func(users *gh.UsersService) (*gh.User, *gh.Response, error) {
		return users.GetByID(ctx, id)
	})
}

type userLookup func(*gh.UsersService) (*gh.User, *gh.Response, error)

// author looks a user up with a repository's token, since the app's own token reads no user.
func (a *App) author(ctx context.Context, repository string, who chat.PersonID, find userLookup) (forge.Author, error) {
	return a.authors.Get(who, time.Hour, func() (forge.Author, error) {
		site, err := url.Parse(a.URL)
		if err != nil {
			return forge.Author{}, surface.Refusal("url: " + err.Error())
		}
		r, err := a.clientAt(ctx, repository, toTalk)
		if err != nil {
			return forge.Author{}, surface.RefuseGone(err)
		}
		user, _, err := find(r.Users)
		if err != nil {
			return forge.Author{}, surface.RefuseGone(err)
		}
		email := fmt.Sprintf("%d+%s@users.noreply.%s", user.GetID(), user.GetLogin(), site.Hostname())
		return forge.Author{Name: user.GetLogin(), Email: email}, nil
	})
}
