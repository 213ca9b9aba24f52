package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"parley/internal/surface"
)

// jobPlace is a job of Actions, by the numbers in its page's address. A status has only those, and they are not the ids
// that the API takes.
type jobPlace struct {
	repo     int64
	run, job string
}

// linked is a run or a job.
type linked struct {
	ID   int64  `json:"id"`
	Link string `json:"html_url"`
}

const (
	jobsKeptFor = 24 * time.Hour
	// maxRunPages bounds the search for a run, which begins with the newest, and for a job in it.
	maxRunPages = 20
)

// noteJob keeps a job's id from its event, since Gitea 1.25 lists runs only to a repository's owners.
func (a *App) noteJob(r repo, job linked) {
	if page := jobPage.FindStringSubmatch(job.Link); page != nil {
		place := jobPlace{repo: r.ID, run: page[1], job: page[2]}
		_, _ = a.jobs.Get(place, jobsKeptFor, func() (int64, error) { return job.ID, nil })
	}
}

// Log implements surface.Forge.
func (a *App) Log(ctx context.Context, repository, checkID string, to io.Writer) error {
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return surface.RefuseGone(err)
	}
	numbers := strings.Split(checkID, "-")
	if len(numbers) != 3 {
		return surface.ErrNoLog
	}
	err = a.copyLog(ctx, r, jobPlace{repo: r.ID, run: numbers[1], job: numbers[2]}, to)
	// The server may be too old for these calls, keep them from the bot, or have deleted the log.
	if noRoute(err) || isHidden(err) {
		return surface.ErrNoLog
	}
	return err
}

func (a *App) copyLog(ctx context.Context, r repo, place jobPlace, to io.Writer) error {
	jobID, err := a.jobs.Get(place, jobsKeptFor, func() (int64, error) {
		runID, err := a.runID(ctx, r, place.run)
		if err != nil {
			return 0, err
		}
		return a.jobID(ctx, r, runID, place.job)
	})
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

func (a *App) runID(ctx context.Context, r repo, number string) (int64, error) {
	type runs struct {
		Runs []linked `json:"workflow_runs"`
	}
	for page := 1; page <= maxRunPages; page++ {
		// Only Forgejo heeds run_number.
		path := r.path("/actions/runs?run_number=%s&page=%d&limit=%d", url.QueryEscape(number), page, pageSize)
		list, err := get[runs](ctx, a, path)
		if err != nil {
			return 0, err
		}
		if len(list.Runs) == 0 {
			break
		}
		if id := idAt(list.Runs, "/actions/runs/"+number); id != 0 {
			return id, nil
		}
	}
	return 0, surface.ErrNoLog
}

func (a *App) jobID(ctx context.Context, r repo, runID int64, number string) (int64, error) {
	for page := 1; page <= maxRunPages; page++ {
		jobs, err := get[jobList](ctx, a, r.path("/actions/runs/%d/jobs?page=%d&limit=%d", runID, page, pageSize))
		if err != nil {
			return 0, err
		}
		if len(jobs) == 0 {
			break
		}
		if id := idAt(jobs, "/jobs/"+number); id != 0 {
			return id, nil
		}
	}
	return 0, surface.ErrNoLog
}

// idAt is the id of the one whose link has this end, or 0.
func idAt(all []linked, end string) int64 {
	i := slices.IndexFunc(all, func(l linked) bool { return strings.HasSuffix(l.Link, end) })
	if i < 0 {
		return 0
	}
	return all[i].ID
}

// jobList is a run's jobs, each with at least the end of its link.
type jobList []linked

// UnmarshalJSON reads Gitea's page of jobs, or Forgejo's bare list. That has no links, and its pages count from 0.
func (l *jobList) UnmarshalJSON(data []byte) error {
	var page struct {
		Jobs []linked `json:"jobs"`
	}
	if data[0] != '[' {
		err := json.Unmarshal(data, &page)
		*l = page.Jobs
		return err
	}
	err := json.Unmarshal(data, &page.Jobs)
	slices.SortFunc(page.Jobs, func(x, y linked) int { return cmp.Compare(x.ID, y.ID) })
	for n, job := range page.Jobs {
		*l = append(*l, linked{ID: job.ID, Link: fmt.Sprint("/jobs/", n)})
	}
	return err
}
