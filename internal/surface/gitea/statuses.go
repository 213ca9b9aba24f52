package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/tidwall/gjson"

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

// Log implements surface.Forge.
func (a *App) Log(ctx context.Context, repository, checkID string, to io.Writer) error {
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return surface.RefuseGone(err)
	}
	var status, run, job int64
	if _, err := fmt.Sscanf(checkID, "%d-%d-%d", &status, &run, &job); err != nil {
		return surface.ErrNoLog
	}
	err = a.copyLog(ctx, r, run, job, to)
	// The server may be too old for these calls, or have deleted the log.
	if noRoute(err) || statusOf(err) == http.StatusForbidden {
		return surface.ErrNoLog
	}
	return err
}

func (a *App) copyLog(ctx context.Context, r repo, run, job int64, to io.Writer) error {
	runID, err := a.runID(ctx, r, run)
	if err != nil {
		return err
	}
	jobID, err := a.jobID(ctx, r, runID, job)
	if err != nil {
		return err
	}
	resp, err := a.download(ctx, r.path("/actions/jobs/%d/logs", jobID))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(to, resp.Body)
	return err
}

// maxRunPages bounds the search for a run, which begins with the newest.
const maxRunPages = 20

// runID finds the run whose page has a number, which is not the run's id.
func (a *App) runID(ctx context.Context, r repo, number int64) (int64, error) {
	for page := 1; page <= maxRunPages; page++ {
		// Only Forgejo heeds run_number.
		path := r.path("/actions/runs?run_number=%d&page=%d&limit=%d", number, page, pageSize)
		list, err := get[json.RawMessage](ctx, a, path)
		if err != nil {
			return 0, err
		}
		runs := gjson.GetBytes(list, "workflow_runs").Array()
		if len(runs) == 0 {
			break
		}
		for _, run := range runs {
			if strings.HasSuffix(run.Get("html_url").Str, fmt.Sprint("/actions/runs/", number)) {
				return run.Get("id").Int(), nil
			}
		}
	}
	return 0, surface.ErrNoLog
}

// jobID finds the job whose page has a number. Gitea gives each job's link. Forgejo gives a bare list with no links,
// and counts a run's jobs from 0.
func (a *App) jobID(ctx context.Context, r repo, runID, number int64) (int64, error) {
	for page := 1; page <= maxRunPages; page++ {
		raw, err := get[json.RawMessage](ctx, a, r.path("/actions/runs/%d/jobs?page=%d&limit=%d", runID, page, pageSize))
		if err != nil {
			return 0, err
		}
		list := gjson.ParseBytes(raw)
		if list.IsArray() {
			return nthID(list.Array(), number)
		}
		jobs := list.Get("jobs").Array()
		if len(jobs) == 0 {
			break
		}
		for _, job := range jobs {
			if strings.HasSuffix(job.Get("html_url").Str, "/jobs/"+strconv.FormatInt(number, 10)) {
				return job.Get("id").Int(), nil
			}
		}
	}
	return 0, surface.ErrNoLog
}

func nthID(jobs []gjson.Result, n int64) (int64, error) {
	if n < 0 || n >= int64(len(jobs)) {
		return 0, surface.ErrNoLog
	}
	slices.SortFunc(jobs, func(x, y gjson.Result) int { return cmp.Compare(x.Get("id").Int(), y.Get("id").Int()) })
	return jobs[n].Get("id").Int(), nil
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
