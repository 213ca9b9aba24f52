package github

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Check implements surface.Checker. It fails for what keeps the app from answering, and only tells of what keeps it
// from following pull requests.
func (a *App) Check(ctx context.Context, _ []string) (string, error) {
	app, err := a.describe(ctx)
	if err != nil {
		return "", fmt.Errorf("%w; check app_id and private_key", err)
	}
	var problems []error
	granted := accessOf(app.Permissions)
	if missing := granted.lacks(requiredAccess); missing != "" {
		problems = append(problems, fmt.Errorf("the app lacks %s; change that under Permissions & events", missing))
	}
	if missing := unsubscribed(app.Events, requiredEvents); missing != "" {
		problems = append(problems,
			fmt.Errorf("the app is not sent %s events; subscribe under Permissions & events", missing))
	}
	if app.InstallationsCount != nil && *app.InstallationsCount == 0 {
		problems = append(problems, errors.New("the app is not installed anywhere; do that under Install App"))
	}

	found := []string{"@" + chat.Clip(app.GetSlug(), 80)}
	if missing := granted.lacks(wantedAccess); missing != "" {
		found = append(found, "to follow pull requests, add the permissions "+missing)
	}
	if missing := unsubscribed(app.Events, wantedEvents); missing != "" {
		found = append(found, "to follow pull requests, subscribe to the events "+missing)
	}
	notes, err := a.checkInstallations(ctx, granted)
	if err != nil {
		problems = append(problems, fmt.Errorf("list the app's installations: %w", surface.RefuseGone(err)))
	}
	return strings.Join(append(found, notes...), "; "), errors.Join(problems...)
}

func unsubscribed(subscribed, events []string) string {
	missing := slices.DeleteFunc(slices.Clone(events), func(e string) bool { return slices.Contains(subscribed, e) })
	return strings.Join(missing, ", ")
}

// checkInstallations tells of those, among the first page, that are not served or have not accepted what the app asks.
func (a *App) checkInstallations(ctx context.Context, asked access) (notes []string, _ error) {
	client, err := a.asApp()
	if err != nil {
		return nil, err
	}
	installations, _, err := client.Apps.ListInstallations(ctx, &gh.ListOptions{PerPage: pageSize})
	if err != nil {
		return nil, err
	}
	var ignored []string
	for _, installation := range installations {
		served, err := a.serves(ctx, installation.GetAccount())
		if err != nil {
			return nil, err
		}
		login := chat.Clip(installation.GetAccount().GetLogin(), 100)
		missing := accessOf(installation.Permissions).lacks(asked)
		if served && missing != "" {
			notes = append(notes, login+" has yet to accept the permissions "+missing)
		}
		if !served && login != "" {
			ignored = append(ignored, login)
		}
	}
	if len(ignored) > 0 {
		notes = append(notes,
			"installed by accounts that are not in accounts, and so are ignored: "+strings.Join(ignored, ", "))
	}
	return notes, nil
}
