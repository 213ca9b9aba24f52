package github

import (
	"cmp"
	"context"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

var conclusions = map[forge.CheckState]string{
	forge.Passed: "success", forge.Failed: "failure", forge.Neutral: "neutral",
}

// Report implements surface.ForgeWriter, with a check run.
func (a *App) Report(ctx context.Context, repository string, report forge.Report) error {
	slug, err := a.self(ctx)
	if err != nil {
		return surface.RefuseGone(err)
	}
	r, err := a.clientAt(ctx, repository, toReport)
	if err != nil {
		return surface.RefuseGone(err)
	}
	return surface.RefuseGone(r.report(ctx, slug, report))
}

func (r repo) report(ctx context.Context, slug string, report forge.Report) error {
	earlier, err := r.ownRun(ctx, slug, report)
	if err != nil {
		return err
	}
	status := "completed"
	if report.State == forge.Pending {
		status = "in_progress"
	}
	summary := cmp.Or(report.Summary, report.Name)
	output := &gh.CheckRunOutput{
		Title: new(chat.Clip(surface.Title(summary), 250)), Summary: new(surface.Literal(chat.Clip(summary, 5000))),
	}
	conclusion, link := optional(conclusions[report.State]), optional(report.Link)
	// A run that has ended cannot begin again, but a new one of its name takes its place.
	if earlier == nil || earlier.GetStatus() == "completed" && report.State == forge.Pending {
		_, _, err = r.Checks.CreateCheckRun(ctx, r.owner, r.name, gh.CreateCheckRunOptions{
			Name: report.Name, HeadSHA: report.Commit, Status: &status, Conclusion: conclusion, DetailsURL: link,
			Output: output,
		})
		return err
	}
	_, _, err = r.Checks.UpdateCheckRun(ctx, r.owner, r.name, earlier.GetID(), gh.UpdateCheckRunOptions{
		Name: report.Name, Status: &status, Conclusion: conclusion, DetailsURL: link, Output: output,
	})
	return err
}

// ownRun finds the app's newest check run for a report, or gives nil.
func (r repo) ownRun(ctx context.Context, slug string, report forge.Report) (last *gh.CheckRun, _ error) {
	named := &gh.ListCheckRunsOptions{CheckName: &report.Name, ListOptions: onPage(1)}
	for found, err := range r.Checks.ListCheckRunsForRefIter(ctx, r.owner, r.name, report.Commit, named) {
		if err != nil {
			return nil, err
		}
		if found.GetApp().GetSlug() == slug && found.GetID() > last.GetID() {
			last = found
		}
	}
	return last, nil
}
