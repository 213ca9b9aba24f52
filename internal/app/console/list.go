package console

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

var periods = []int64{1, 7, 30, 90, 365}

const threadsPerPage = 50

// listView is a page of the list of conversations, with what chose it.
type listView struct {
	resource.Page
	resource.Filter
	Days  int64
	After string
}

// views are the list's tabs.
var views = []struct {
	name string
	view resource.View
}{
	{"All", ""},
	{"Needs me", resource.NeedsMeView},
	{"Waiting", resource.AskingView},
	{"Running", resource.RunningView},
	{"Failed", resource.FailedView},
}

func (v *visit) list() (l listView, err error) {
	l.Days = v.number("days", 7, 36500)
	l.After = v.value("after")
	l.Filter = resource.Filter{
		Query: v.value("q"), View: resource.View(v.value("view")),
		Agent: v.value("agent"), Surface: v.value("surface"), Repo: v.value("repo"),
	}
	since := time.Now().AddDate(0, 0, -int(l.Days))
	listing := ops.Listing{Filter: l.Filter, Since: since, Limit: threadsPerPage, After: l.After}
	l.Page, err = v.Ops.Threads(v.ctx, v.by, listing)
	return l, err
}

// query is what chose the list, with one value changed. It leads to the first page, unless that value is "after".
func (l listView) query(name, value string) string {
	query := l.Values()
	query.Set("days", fmt.Sprint(l.Days))
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return "?" + query.Encode()
}

func threads(v *visit) error {
	l, err := v.list()
	f := frame{Title: "Threads", Styles: []string{"list.css"}, Scripts: []string{"list.js"}}
	f.Live = "/threads/live" + l.query("after", l.After)
	return v.show(f, threadsPage(v.by, l, v.Ops.ListAgents(v.by).Agents, v.surfaces()), err)
}

// liveThreads is woken by asks, and else keeps up at each heartbeat.
func liveThreads(v *visit) error {
	sent := sentParts{}
	return v.stream("", func() (u update, _ error) {
		l, err := v.list()
		if err == nil {
			sent.add(v, &u, "list", threadList(l))
		}
		return u, err
	})
}

// surfaces lists where this installation's conversations can live.
func (v *visit) surfaces() []chat.Surface {
	all := []chat.Surface{chat.API, chat.Rooms}
	for _, app := range v.Ops.Apps.Get() {
		all = append(all, app.On)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func enabled(agents []resource.Agent) []resource.Agent {
	return slices.DeleteFunc(slices.Clone(agents), func(a resource.Agent) bool { return !a.Enabled })
}

// emptyList says why a list has nothing.
func emptyList(l listView) string {
	switch {
	case l.Query+l.Agent+l.Surface+l.Repo != "":
		return "No conversation that was active in this period matches."
	case l.View == resource.NeedsMeView:
		return "Nothing is waiting for you."
	case l.View != "":
		return "There is no such conversation now."
	}
	return "No conversation was active in this period."
}

func searchPath(query string) string { return "/search?q=" + url.QueryEscape(query) }

// standing is the one thing that a list says of how a conversation stands. It is "" for one that has its answer.
func standing(t resource.Thread) (tone, words string) {
	switch {
	case t.NeedsMe:
		return "warn", "needs you"
	case t.WaitsFor != "":
		return "warn", "waits for " + t.WaitsFor
	case t.State == "running" || t.State == "waiting":
		return stateTones[t.State], t.State
	case t.Turn == "answered":
		return "", ""
	}
	return stateTones[t.Turn], spaced(t.Turn)
}

var stateTones = map[string]string{
	"running":    "busy",
	"waiting":    "warn",
	"warm":       "good",
	"working":    "busy",
	"done":       "good",
	"failed":     "bad",
	"lost":       "bad",
	"stuck":      "bad",
	"budget_hit": "warn",
	"step_limit": "warn",
}

var pullTones = map[string]string{"open": "good", "merged": "busy"}
