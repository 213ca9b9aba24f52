package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	gh "github.com/google/go-github/v93/github"
	"github.com/tidwall/gjson"

	"parley/internal/surface"
)

func userOf(user gjson.Result) *gh.User {
	return &gh.User{ID: new(user.Get("id").Int()), Login: new(user.Get("login").Str)}
}

// in makes a call below a repository, as the app.
func (a *App) in(ctx context.Context, name, method, path string, body []byte) (surface.Reply, error) {
	r, err := a.client(ctx, repoRef{name: name}, toTalk)
	if err != nil {
		return surface.Reply{}, err
	}
	var request any
	if body != nil {
		request = json.RawMessage(body)
	}
	req, err := r.NewRequest(ctx, method, "repos/"+name+path, request)
	if err != nil {
		return surface.Reply{}, err
	}
	var answer json.RawMessage
	_, err = r.Do(req, &answer)
	return surface.Reply{Result: gjson.ParseBytes(answer), Status: statusOf(err)}, err
}

// list reads every page. path has a query already.
func (a *App) list(ctx context.Context, repo, path string) (all []gjson.Result, _ error) {
	for page := 1; ; page++ {
		r, err := a.in(ctx, repo, http.MethodGet, fmt.Sprintf("%s&per_page=%d&page=%d", path, pageSize, page), nil)
		if err != nil {
			return nil, err
		}
		items := r.Array()
		all = append(all, items...)
		if len(items) < pageSize || len(all) >= maxItems {
			return all, nil
		}
	}
}
