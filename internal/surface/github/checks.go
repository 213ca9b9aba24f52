package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// A check's id starts with its kind, since runs and statuses are numbered apart.
const (
	checkRunID = "run-"
	statusID   = "status-"
)

// actionsApp is the slug of GitHub Actions.
const actionsApp = "github-actions"

// maxSummary bounds what is kept of each check's own words. Its log has them whole.
const maxSummary = 1000

// Checks implements surface.ForgeReader.
func (a *App) Checks(ctx context.Context, repository, commit string) (all []forge.Check, _ error) {
	slug, err := a.self(ctx)
	if err != nil {
		return nil, surface.RefuseGone(err)
	}
	r, err := a.clientAt(ctx, repository, toReadChecks)
	if err != nil {
		return nil, surface.RefuseGone(err)
	}
	var runs []run
	latest := &gh.ListCheckRunsOptions{Filter: new("latest"), ListOptions: onPage(1)}
	for found, err := range r.Checks.ListCheckRunsForRefIter(ctx, r.owner, r.name, commit, latest) {
		if err != nil {
			return nil, surface.RefuseGone(err)
		}
		runs = append(runs, runOf(found, slug))
	}
	workflows, err := a.workflowsOf(ctx, repository, commit, runs)
	if err != nil {
		return nil, surface.RefuseGone(err)
	}
	all = newest(runs, workflows)
	for status, err := range r.Repositories.ListCombinedStatusIter(ctx, r.owner, r.name, commit, new(onPage(1))) {
		if err != nil {
			return nil, surface.RefuseGone(err)
		}
		all = append(all, statusCheck(status))
	}
	return all, nil
}

// run is a check run, with what tells it from others of its name.
type run struct {
	check     forge.Check
	id, suite int64
	app       string
}

func runOf(r *gh.CheckRun, self string) run {
	app := r.GetApp().GetSlug()
	check := forge.Check{
		ID:        fmt.Sprint(checkRunID, r.GetID()),
		Name:      r.GetName(),
		State:     runState(r),
		Summary:   summaryOf(r.GetOutput()),
		Link:      cmp.Or(r.GetDetailsURL(), r.GetHTMLURL()),
		Own:       app == self,
		UpdatedAt: cmp.Or(r.GetCompletedAt(), r.GetStartedAt()).Time,
	}
	if check.Own {
		// Report puts the same words in the title and, as Markdown, in the summary.
		check.Summary = r.GetOutput().GetTitle()
	}
	return run{check: check, id: r.GetID(), suite: r.GetCheckSuite().GetID(), app: app}
}

func runState(r *gh.CheckRun) forge.CheckState {
	if r.GetStatus() != "completed" {
		return forge.Pending
	}
	switch r.GetConclusion() {
	case "success":
		return forge.Passed
	case "failure", "timed_out", "startup_failure", "action_required":
		return forge.Failed
	}
	return forge.Neutral
}

func summaryOf(output *gh.CheckRunOutput) string {
	title, summary := output.GetTitle(), output.GetSummary()
	if summary == title {
		summary = ""
	}
	return chat.Clip(strings.TrimSpace(title+"\n"+summary), maxSummary)
}

// workflowsOf names the workflow and the event of each suite, if jobs in several suites have one name. Such jobs may
// be of two workflows, so that both count, or of one that ran twice, so that only the newer does.
func (a *App) workflowsOf(ctx context.Context, repository, commit string, runs []run) (map[int64]string, error) {
	if !sharesNames(runs) {
		return nil, nil
	}
	r, err := a.clientAt(ctx, repository, toReadLogs)
	if err != nil && surface.Classify(err).Final() {
		// Without the permission every job counts, so that no failure is hidden.
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	workflows := map[int64]string{}
	onCommit := &gh.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: onPage(1)}
	for w, err := range r.Actions.ListRepositoryWorkflowRunsIter(ctx, r.owner, r.name, onCommit) {
		if err != nil {
			return nil, err
		}
		workflows[w.GetCheckSuiteID()] = fmt.Sprint(w.GetWorkflowID(), " on ", w.GetEvent())
	}
	return workflows, nil
}

func sharesNames(runs []run) bool {
	suites := map[string]int64{}
	for _, r := range runs {
		if r.app != actionsApp {
			continue
		}
		if suite, seen := suites[r.check.Name]; seen && suite != r.suite {
			return true
		}
		suites[r.check.Name] = r.suite
	}
	return false
}

// newest keeps the last run of each check, in the order in which the runs were made.
func newest(runs []run, workflows map[int64]string) (checks []forge.Check) {
	type identity struct{ app, workflow, name string }
	seen := map[identity]bool{}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(b.id, a.id) })
	for _, r := range runs {
		check := identity{app: r.app, name: r.check.Name}
		if r.app == actionsApp {
			check.workflow = cmp.Or(workflows[r.suite], fmt.Sprint("suite ", r.suite))
		}
		if !seen[check] {
			checks = append(checks, r.check)
		}
		seen[check] = true
	}
	slices.Reverse(checks)
	return checks
}

func statusCheck(s *gh.RepoStatus) forge.Check {
	return forge.Check{
		ID:        fmt.Sprint(statusID, s.GetID()),
		Name:      s.GetContext(),
		State:     statusState(s.GetState()),
		Summary:   s.GetDescription(),
		Link:      s.GetTargetURL(),
		UpdatedAt: s.GetUpdatedAt().Time,
	}
}

func statusState(state string) forge.CheckState {
	switch state {
	case "success":
		return forge.Passed
	case "failure", "error":
		return forge.Failed
	}
	return forge.Pending
}
