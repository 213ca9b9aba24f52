package gitea

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// Checks implements surface.Forge. Every check is a commit's status, also a job of Actions.
func (a *App) Checks(ctx context.Context, repository, commit string) (all []forge.Check, _ error) {
	self, err := a.self(ctx)
	if err != nil {
		return nil, err
	}
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return nil, surface.RefuseGone(err)
	}
	limit, err := a.serverPageSize(ctx)
	if err != nil {
		return nil, err
	}
	for page := 1; ; page++ {
		path := r.path("/commits/%s/status?page=%d&limit=%d", url.PathEscape(commit), page, limit)
		newest, err := get[sdk.CombinedStatus](ctx, a, path)
		if err != nil {
			return nil, surface.RefuseGone(err)
		}
		for _, status := range newest.Statuses {
			all = append(all, a.check(self, *status))
		}
		if len(newest.Statuses) < limit || len(all) >= maxItems {
			return all, nil
		}
	}
}

// actionsUser makes the statuses of Actions, and jobPage matches the end of their links.
const actionsUser = -2

var jobPage = regexp.MustCompile(`/actions/runs/(\d+)/jobs/(\d+)(?:/attempt/\d+)?$`)

// check reads a status. The id of a job's status has the numbers in its link too, by which Log finds the job.
func (a *App) check(self body.App, s sdk.Status) forge.Check {
	c := forge.Check{
		ID: fmt.Sprint(s.ID), Name: s.Context, Summary: s.Description, Link: s.TargetURL,
		Own: a.person(self, s.Creator).ID == self.ID, UpdatedAt: s.Updated,
	}
	if root, err := url.Parse(a.URL); err == nil && strings.HasPrefix(c.Link, "/") {
		c.Link = root.Scheme + "://" + root.Host + c.Link
	}
	byActions := s.Creator == nil || s.Creator.ID == actionsUser
	if job := jobPage.FindStringSubmatch(c.Link); job != nil && byActions {
		c.ID = strings.Join([]string{c.ID, job[1], job[2]}, "-")
	}
	switch {
	case s.State == sdk.StatusPending:
		c.State = forge.Pending
	case s.State == sdk.StatusSuccess:
		c.State = forge.Passed
	case byActions && s.Description == "Has been cancelled":
		c.State = forge.Neutral
	case s.State == sdk.StatusFailure, s.State == sdk.StatusError:
		c.State = forge.Failed
	default:
		c.State = forge.Neutral
	}
	return c
}

var statusStates = map[forge.CheckState]sdk.StatusState{
	forge.Pending: sdk.StatusPending,
	forge.Passed:  sdk.StatusSuccess,
	forge.Failed:  sdk.StatusFailure,
	forge.Neutral: sdk.StatusWarning,
}

// Report implements surface.Forge, with a commit's status.
func (a *App) Report(ctx context.Context, repository string, report forge.Report) error {
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return surface.RefuseGone(err)
	}
	client := a.client(ctx)
	// The server answers a status of a commit that is not there with a 500.
	if _, _, err := client.GetCombinedStatus(r.owner, r.Name, report.Commit); err != nil {
		return surface.RefuseGone(err)
	}
	_, _, err = client.CreateStatus(r.owner, r.Name, report.Commit, sdk.CreateStatusOption{
		State: statusStates[report.State], Context: report.Name, TargetURL: report.Link,
		Description: chat.Clip(report.Summary, 255),
	})
	return surface.RefuseGone(err)
}
