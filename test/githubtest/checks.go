package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"parley/internal/domain/forge"
	"parley/test/forgetest"
	st "parley/test/surfacetest"
)

// Check is a check run, or a commit's status.
type Check struct {
	Commit, Name, Summary, Link string
	// State is pending, or a run's conclusion, or a status's state: success, failure, cancelled, error and so on.
	State string
	// By is the slug of the app that runs the check, such as Actions. A commit's status has none.
	By string
	// Log is the end of the log of a job in Actions, and Filler the number of bytes of dull lines before it.
	Log    string
	Filler int64
	// Annotations are the messages of a run's failures, each on line 1 of main.go.
	Annotations []string
}

// Actions is the slug of GitHub Actions, whose check runs are jobs with logs.
const Actions = "github-actions"

type check struct {
	Check
	id                int
	repo              *Repo
	title, externalID string
	began, updated    time.Time
}

// SetCheck reports a new run or status, and returns its id. It ends a pending run of the same name in place.
func (r *Repo) SetCheck(c Check) (id int) {
	r.hub.act(func() {
		k := first(r.hub.checks, func(k *check) bool {
			return k.repo == r && k.Commit == c.Commit && k.Name == c.Name && k.By == c.By && k.isRun() && k.pending()
		})
		if k == nil {
			k = r.addCheck(c)
		}
		k.Check = c
		k.tell(Robot)
		id = k.id
	})
	return id
}

// Reports lists the check runs that the app has made, as they stand.
func (r *Repo) Reports() (all []Check) {
	r.hub.With(func() {
		own := where(r.hub.checks, func(k *check) bool { return k.repo == r && k.By == "echo" })
		all = mapped(own, func(k *check) Check { return k.Check })
	})
	return all
}

func checkFrom(c forgetest.Check) Check {
	k := Check{Commit: c.Commit, Name: c.Name, Summary: c.Summary, Log: c.Log, Filler: c.Filler}
	k.State = map[forge.CheckState]string{
		forge.Pending: "pending", forge.Passed: "success", forge.Failed: "failure", forge.Neutral: "skipped",
	}[c.State]
	// No status is neutral.
	if c.Log != "" || c.State == forge.Neutral {
		k.By = Actions
	}
	return k
}

func (r *Repo) addCheck(c Check) *check {
	k := &check{Check: c, id: 9001 + len(r.hub.checks), repo: r, began: now()}
	r.hub.checks = append(r.hub.checks, k)
	return k
}

func (k *check) isRun() bool { return k.By != "" }

func (k *check) pending() bool { return k.State == "pending" }

func (k *check) appID() int {
	return cmp.Or(map[string]int{"echo": appID, Actions: 15368}[k.By], 43)
}

func (k *check) runJSON() json.RawMessage {
	status, conclusion, ended := "completed", &k.State, &k.updated
	if k.pending() {
		status, conclusion, ended = "in_progress", nil, nil
	}
	link := fmt.Sprint(k.repo.link(), "/runs/", k.id)
	output := st.JSON(`{"title":%s,"summary":%s,"annotations_count":%s}`,
		orNull(k.title), orNull(k.Summary), len(k.Annotations))
	return st.JSON(`{"id":%s,"name":%s,"head_sha":%s,"status":%s,"conclusion":%s,"started_at":%s,"completed_at":%s,
		"external_id":%s,"html_url":%s,"details_url":%s,"output":%s,"app":{"id":%s,"slug":%s},"pull_requests":%s}`,
		k.id, k.Name, k.Commit, status, conclusion, k.began, ended,
		k.externalID, link, cmp.Or(k.Link, link), output, k.appID(), k.By, mapped(k.pulls(), (*Issue).inCheck))
}

// pulls leaves out those from forks, as GitHub does.
func (k *check) pulls() []*Issue {
	return where(k.repo.openPulls(), func(i *Issue) bool { return i.Commit == k.Commit && !i.Fork })
}

func (i *Issue) inCheck() json.RawMessage {
	const end = `{"ref":%s,"sha":%s,"repo":{"id":%s}}`
	return st.JSON(`{"number":%s,"head":`+end+`,"base":`+end+`}`,
		i.Number, i.Branch, i.Commit, i.repo.id, i.Base, i.baseCommit, i.repo.id)
}

func (k *check) statusJSON() json.RawMessage {
	return st.JSON(`{"id":%s,"context":%s,"state":%s,"description":%s,"target_url":%s,"created_at":%s,"updated_at":%s}`,
		k.id, k.Name, k.State, orNull(k.Summary), orNull(k.Link), k.began, k.updated)
}

// branches are those whose tip the check is on.
func (k *check) branches() (all []string) {
	for name, tip := range k.repo.branches {
		if tip == k.Commit {
			all = append(all, name)
		}
	}
	slices.Sort(all)
	return all
}

func (k *check) tell(by User) {
	r := k.repo
	k.updated = now()
	if !k.isRun() {
		branches := mapped(k.branches(), func(name string) json.RawMessage {
			return st.JSON(`{"name":%s,"commit":{"sha":%s}}`, name, k.Commit)
		})
		r.emit("status", by, k.statusJSON(), st.JSON(`{"sha":%s,"name":%s,"branches":%s}`, k.Commit, r.fullName, branches))
		return
	}
	var branch *string
	if all := k.branches(); len(all) > 0 {
		branch = &all[0]
	}
	suite := st.JSON(`{"id":%s,"head_sha":%s,"head_branch":%s,"pull_requests":%s}`,
		k.appID(), k.Commit, branch, mapped(k.pulls(), (*Issue).inCheck))
	subject := st.JSON(`{"check_run":%s}`, joined(k.runJSON(), st.JSON(`{"check_suite":%s}`, suite)))
	if k.pending() {
		r.emit("check_run", by, action("created"), subject)
		return
	}
	r.emit("check_run", by, action("completed"), subject)
	runs := newest(where(r.checksOn(k.Commit), func(other *check) bool { return other.By == k.By }))
	if slices.ContainsFunc(runs, (*check).pending) {
		return
	}
	conclusion := "success"
	if slices.ContainsFunc(runs, func(other *check) bool { return other.State == "failure" }) {
		conclusion = "failure"
	}
	ended := st.JSON(`{"status":"completed","conclusion":%s,"app":{"id":%s,"slug":%s}}`, conclusion, k.appID(), k.By)
	r.emit("check_suite", by, action("completed"), st.JSON(`{"check_suite":%s}`, joined(suite, ended)))
}

// checksOn has the newest first.
func (r *Repo) checksOn(commit string) []*check {
	all := where(r.hub.checks, func(k *check) bool { return k.repo == r && k.Commit == commit })
	slices.Reverse(all)
	return all
}

// newest keeps the first of each app's checks that share a name.
func newest(all []*check) []*check {
	return where(all, func(k *check) bool {
		return k == first(all, func(other *check) bool { return other.Name == k.Name && other.By == k.By })
	})
}

// resolve is empty if a ref names no commit.
func (r *Repo) resolve(ref string) string {
	if tip := r.branches[strings.TrimPrefix(ref, "heads/")]; tip != "" {
		return tip
	}
	if r.history.has(ref) || slices.ContainsFunc(r.issues, func(i *Issue) bool { return i.Commit == ref }) {
		return ref
	}
	return ""
}

func noCommit(ref string) st.Answer {
	return failure(http.StatusUnprocessableEntity, "No commit found for SHA: "+ref)
}

func (g *GitHub) checkIn(c call, parameter string) *check {
	return first(g.checks, func(k *check) bool { return k.repo == c.repo && k.isRun() && k.id == c.number(parameter) })
}

func (g *GitHub) serveChecks() {
	g.in("GET", "/commits/{ref}/check-runs", "checks", func(c call) st.Answer {
		commit := c.repo.resolve(c.PathValue("ref"))
		if commit == "" {
			return noCommit(c.PathValue("ref"))
		}
		all := where(c.repo.checksOn(commit), func(k *check) bool {
			app := strconv.Itoa(k.appID())
			return k.isRun() && cmp.Or(c.query("check_name"), k.Name) == k.Name && cmp.Or(c.query("app_id"), app) == app
		})
		if c.query("filter") != "all" {
			all = newest(all)
		}
		page, header := pageOf(g, c, all)
		body := st.JSON(`{"total_count":%s,"check_runs":%s}`, len(all), mapped(page, (*check).runJSON))
		return st.Answer{Header: header, Body: body}
	})
	g.in("GET", "/check-runs/{check_run_id}", "checks", func(c call) st.Answer {
		k := g.checkIn(c, "check_run_id")
		if k == nil {
			return notFound()
		}
		return st.Answer{Body: k.runJSON()}
	})
	g.in("GET", "/check-runs/{check_run_id}/annotations", "checks", func(c call) st.Answer {
		k := g.checkIn(c, "check_run_id")
		if k == nil {
			return notFound()
		}
		return paged(g, c, k.Annotations, func(message string) json.RawMessage {
			return st.JSON(`{"path":"main.go","start_line":1,"end_line":1,"annotation_level":"failure","message":%s}`, message)
		})
	})
	g.in("POST", "/check-runs", "checks", func(c call) st.Answer {
		commit := c.Get("head_sha").Str
		if c.repo.resolve(commit) != commit {
			return noCommit(commit)
		}
		k := c.repo.addCheck(Check{Commit: commit, By: "echo", State: "pending"})
		return created(g.report(c, k))
	})
	g.in("PATCH", "/check-runs/{check_run_id}", "checks", func(c call) st.Answer {
		k := g.checkIn(c, "check_run_id")
		if k == nil {
			return notFound()
		}
		if k.By != "echo" {
			return failure(http.StatusForbidden, "Invalid app_id `42` - check run can only be modified by its creator")
		}
		return st.Answer{Body: g.report(c, k)}
	})
	g.serveStatuses()
	g.serveLogs()
}

// report changes what a call names of the app's run. A run that has ended never goes back to pending.
func (g *GitHub) report(c call, k *check) json.RawMessage {
	g.CheckQuiet(c.Get("output.summary").Str)
	k.Name = cmp.Or(c.Get("name").Str, k.Name)
	k.State = cmp.Or(c.Get("conclusion").Str, k.State)
	k.Summary = cmp.Or(c.Get("output.summary").Str, k.Summary)
	k.Link = cmp.Or(c.Get("details_url").Str, k.Link)
	k.title = cmp.Or(c.Get("output.title").Str, k.title)
	k.externalID = cmp.Or(c.Get("external_id").Str, k.externalID)
	k.tell(App)
	return k.runJSON()
}

func (g *GitHub) serveStatuses() {
	statuses := func(c call, commit string) []*check {
		return where(c.repo.checksOn(commit), func(k *check) bool { return !k.isRun() })
	}
	g.in("GET", "/commits/{ref}/statuses", "statuses", func(c call) st.Answer {
		return paged(g, c, statuses(c, c.repo.resolve(c.PathValue("ref"))), (*check).statusJSON)
	})
	g.in("GET", "/commits/{ref}/status", "statuses", func(c call) st.Answer {
		commit := c.repo.resolve(c.PathValue("ref"))
		if commit == "" {
			return notFound()
		}
		all := newest(statuses(c, commit))
		state := "success"
		switch {
		case slices.ContainsFunc(all, func(k *check) bool { return k.State == "failure" || k.State == "error" }):
			state = "failure"
		case len(all) == 0 || slices.ContainsFunc(all, (*check).pending):
			state = "pending"
		}
		page, header := pageOf(g, c, all)
		return st.Answer{Header: header, Body: st.JSON(`{"state":%s,"sha":%s,"total_count":%s,"statuses":%s}`,
			state, commit, len(all), mapped(page, (*check).statusJSON))}
	})
}

func (g *GitHub) serveLogs() {
	g.in("GET", "/actions/jobs/{job_id}/logs", "actions", func(c call) st.Answer {
		k := g.checkIn(c, "job_id")
		if k == nil || k.By != Actions || k.pending() || k.Log == "" {
			return notFound()
		}
		to := fmt.Sprintf("%s/job-logs/%d?expires=%d", g.URL, k.id, time.Now().Add(time.Minute).Unix())
		return st.Answer{Status: http.StatusFound, Header: http.Header{"Location": {to}}}
	})
	g.Mux.HandleFunc("GET /job-logs/{id}", func(w http.ResponseWriter, r *http.Request) {
		if !g.signedLinkHolds(r) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		var job Check
		g.With(func() {
			job = first(g.checks, func(k *check) bool { return strconv.Itoa(k.id) == r.PathValue("id") }).Check
		})
		w.Header().Set("Content-Length", fmt.Sprint(job.Filler+int64(len(job.Log))))
		_, _ = io.Copy(w, io.MultiReader(forgetest.Filler(job.Filler), strings.NewReader(job.Log)))
	})
}

// signedLinkHolds checks a request to a store outside the API, which must never be sent a token.
func (g *GitHub) signedLinkHolds(r *http.Request) bool {
	if r.Header.Get("Authorization") != "" {
		g.Violation("a token was sent to %s, which is not the API", r.URL.Path)
		return false
	}
	expires, _ := strconv.ParseInt(r.URL.Query().Get("expires"), 10, 64)
	return time.Now().Unix() <= expires
}
