package forgetest

import (
	"errors"
	"strings"

	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// checks has a commit's checks by their names, of which none may come twice.
func (r rig) checks(commit string) map[string]forge.Check {
	r.Helper()
	all, err := r.forge.Checks(r.Context(), r.url, commit)
	r.must(err)
	byName := map[string]forge.Check{}
	for _, c := range all {
		byName[c.Name] = c
	}
	same(r, "checks with names of their own", len(byName), len(all))
	return byName
}

func readsChecks(r rig) {
	_, commit := r.proposed("fix")
	same(r, "checks at first", len(r.checks(commit)), 0)
	states := []forge.CheckState{forge.Pending, forge.Passed, forge.Failed, forge.Neutral}
	for _, state := range states {
		r.host.SetCheck(Check{Commit: commit, Name: "status " + string(state), State: state, Summary: "So it is"})
		r.host.SetCheck(Check{Commit: commit, Name: "job " + string(state), State: state, Summary: "So it is", Log: "Oops\n"})
	}
	r.host.SetCheck(Check{Commit: r.host.Tip(Trunk), Name: "on another commit", State: forge.Failed})
	before := r.checks(commit)
	same(r, "checks", len(before), 2*len(states))
	for name, c := range before {
		_, state, _ := strings.Cut(name, " ")
		same(r, name, []string{string(c.State), c.Summary}, []string{state, "So it is"})
		same(r, name+" is the app's", c.Own, false)
		r.recent(name, c.UpdatedAt)
	}

	var log strings.Builder
	err := r.forge.Log(r.Context(), r.url, before["status failed"].ID, &log)
	if !errors.Is(err, surface.ErrNoLog) {
		r.Errorf("the log of a status: got %v", err)
	}
	if r.host.Traits().Logs {
		r.must(r.forge.Log(r.Context(), r.url, before["job failed"].ID, &log))
		r.holds("log", log.String(), "Oops\n")
	}

	r.host.SetCheck(Check{Commit: commit, Name: "status failed", State: forge.Passed})
	r.host.SetCheck(Check{Commit: commit, Name: "job failed", State: forge.Passed, Log: "Fine\n"})
	after := r.checks(commit)
	for _, name := range []string{"status failed", "job failed"} {
		if after[name].State != forge.Passed || after[name].ID == before[name].ID {
			r.Errorf("%+v ran again as %+v", before[name], after[name])
		}
	}
}

func reports(r rig) {
	_, commit := r.proposed("fix")
	const link = "https://parley.example/threads/1"
	for _, state := range []forge.CheckState{forge.Pending, forge.Failed, forge.Pending, forge.Neutral, forge.Passed} {
		report := forge.Report{Commit: commit, Name: "review", State: state, Summary: "It is " + string(state), Link: link}
		r.must(r.forge.Report(r.Context(), r.url, report))
		c := r.checks(commit)["review"]
		shown := forge.Report{Commit: commit, Name: c.Name, State: c.State, Summary: c.Summary, Link: c.Link}
		same(r, "report", shown, report)
		same(r, "Own", c.Own, true)
	}
}
