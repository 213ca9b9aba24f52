package github

import (
	"fmt"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/surface"
)

// level is how far a permission goes.
type level string

const (
	canRead  level = "read"
	canWrite level = "write"
)

// access is the permissions of a token.
type access struct{ actions, checks, contents, issues, pullRequests, statuses, workflows level }

// Each kind of work has a token of its own, with no more than that work takes.
var (
	toTalk       = access{contents: canRead, issues: canWrite, pullRequests: canWrite}
	toReadChecks = access{checks: canRead, statuses: canRead}
	toReadLogs   = access{actions: canRead}
	toReport     = access{checks: canWrite}
	// GitHub wants write access to contents also to resolve a thread, and to change whether a pull request is a draft.
	toManage        = access{contents: canWrite, pullRequests: canWrite}
	toFetch         = access{contents: canRead}
	toPush          = access{contents: canWrite}
	toPushWorkflows = access{contents: canWrite, workflows: canWrite}
)

// An app answers mentions with what is required. It follows pull requests with what is wanted besides.
var (
	requiredAccess = access{contents: canWrite, issues: canWrite, pullRequests: canWrite}
	wantedAccess   = access{actions: canRead, checks: canWrite, statuses: canRead}
	requiredEvents = []string{"issue_comment", "pull_request_review", "pull_request_review_comment"}
	wantedEvents   = []string{"check_run", "issues", "pull_request", "push", "status"}
)

// Permissions gives the level of each permission that an app should have, by its name in a manifest.
func Permissions() map[string]string {
	levels := map[string]string{"metadata": string(canRead)}
	for _, p := range append(requiredAccess.list(), wantedAccess.list()...) {
		if p.level != "" {
			levels[p.name] = string(p.level)
		}
	}
	return levels
}

// Events lists the events to which an app should subscribe.
func Events() []string { return slices.Concat(requiredEvents, wantedEvents) }

type permission struct {
	name  string
	level level
}

func (a access) list() []permission {
	return []permission{
		{"actions", a.actions}, {"checks", a.checks}, {"contents", a.contents}, {"issues", a.issues},
		{"pull_requests", a.pullRequests}, {"statuses", a.statuses}, {"workflows", a.workflows},
	}
}

func accessOf(p *gh.InstallationPermissions) access {
	return access{
		actions: level(p.GetActions()), checks: level(p.GetChecks()), contents: level(p.GetContents()),
		issues: level(p.GetIssues()), pullRequests: level(p.GetPullRequests()), statuses: level(p.GetStatuses()),
		workflows: level(p.GetWorkflows()),
	}
}

func (a access) request() *gh.InstallationPermissions {
	return &gh.InstallationPermissions{
		Actions: optional(a.actions), Checks: optional(a.checks), Contents: optional(a.contents),
		Issues: optional(a.issues), PullRequests: optional(a.pullRequests), Statuses: optional(a.statuses),
		Workflows: optional(a.workflows),
	}
}

// optional leaves empty text out of a request.
func optional[T ~string](text T) *string {
	if text == "" {
		return nil
	}
	return new(string(text))
}

// lacks names what a has not got of need, as in "checks (write), statuses (read)".
func (a access) lacks(need access) string {
	var missing []string
	granted := a.list()
	for i, p := range need.list() {
		if p.level != "" && granted[i].level != p.level && granted[i].level != canWrite {
			missing = append(missing, fmt.Sprintf("%s (%s)", p.name, p.level))
		}
	}
	return strings.Join(missing, ", ")
}

// permits refuses access that an installation has not granted, for which GitHub would mint no token.
func permits(installation *gh.Installation, need access) error {
	missing := accessOf(installation.Permissions).lacks(need)
	if missing == "" {
		return nil
	}
	return surface.Refusal("the GitHub App lacks the permission for " + missing +
		"; its owner can add that under Permissions & events, and must then accept it for the installation")
}
