package github

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Log implements surface.ForgeReader. A check run that is no job of GitHub Actions gives its output and annotations.
func (a *App) Log(ctx context.Context, repository, checkID string, to io.Writer) error {
	if strings.HasPrefix(checkID, statusID) {
		return surface.ErrNoLog
	}
	id, err := strconv.ParseInt(strings.TrimPrefix(checkID, checkRunID), 10, 64)
	if err != nil {
		return surface.Refusal("there is no check " + chat.Clip(checkID, 60))
	}
	r, err := a.clientAt(ctx, repository, toReadChecks)
	if err != nil {
		return surface.RefuseGone(err)
	}
	found, _, err := r.Checks.GetCheckRun(ctx, r.owner, r.name, id)
	if err != nil {
		return surface.RefuseGone(err)
	}
	if found.GetApp().GetSlug() == actionsApp {
		// A job's log expires, and a check run that a job has added has none.
		if err := a.jobLog(ctx, repository, id, to); !isGone(err) {
			return surface.RefuseGone(err)
		}
	}
	return r.writeOutput(ctx, found, to)
}

// jobLog copies the log of a job, whose id is its check run's.
func (a *App) jobLog(ctx context.Context, repository string, id int64, to io.Writer) error {
	r, err := a.clientAt(ctx, repository, toReadLogs)
	if err != nil {
		return err
	}
	address, _, err := r.Actions.GetWorkflowJobLogs(ctx, r.owner, r.name, id, maxRedirects)
	if err != nil {
		return err
	}
	// The address is signed and is another host's, so no token goes with it.
	return a.env.Download(ctx, address.String(), "", to)
}

func (r repo) writeOutput(ctx context.Context, found *gh.CheckRun, to io.Writer) error {
	output := found.GetOutput()
	text := strings.TrimSpace(output.GetSummary() + "\n\n" + output.GetText())
	if text == "" && output.GetAnnotationsCount() == 0 {
		return surface.ErrNoLog
	}
	// A buffered writer keeps its first error for Flush.
	w := bufio.NewWriter(to)
	if text != "" {
		fmt.Fprintln(w, text)
	}
	if output.GetAnnotationsCount() == 0 {
		return w.Flush()
	}
	for note, err := range r.Checks.ListCheckRunAnnotationsIter(ctx, r.owner, r.name, found.GetID(), new(onPage(1))) {
		if err != nil {
			return surface.RefuseGone(err)
		}
		words := strings.TrimSpace(note.GetTitle() + " " + note.GetMessage() + "\n" + note.GetRawDetails())
		fmt.Fprintf(w, "%s:%d: %s: %s\n", note.GetPath(), note.GetStartLine(), note.GetAnnotationLevel(), words)
	}
	return w.Flush()
}
