package githubtest

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/test/forgetest"
	st "parley/test/surfacetest"
)

// Repo is a repository.
type Repo struct {
	Public bool

	hub           *GitHub
	id            int
	fullName      string
	formerNames   []string
	defaultBranch string
	archived      bool

	history history
	// branches has each branch's tip, as the webhooks have told of it.
	branches  map[string]string
	issues    []*Issue
	proposals []gjson.Result
	changes   int
	activity  []activity
}

// forkID is the id of the repository that a fork's pull request comes from.
const forkID = 1

// NewRepo makes a private repository, such as acme/docs, with one commit on trunk.
func (g *GitHub) NewRepo(fullName string) *Repo {
	r := &Repo{hub: g, fullName: fullName, defaultBranch: forgetest.Trunk, history: newMemory(fullName)}
	g.With(func() {
		r.id = 7
		if len(g.repos) > 0 {
			r.id = g.repos[len(g.repos)-1].id + 1
		}
		if g.site != nil {
			r.history = g.site.create(fullName)
		}
		r.history.setRef(heads+r.defaultBranch, r.history.commit(Ana, "", map[string]string{"README.md": "Read me.\n"}))
		r.branches = r.history.branches()
		g.repos = append(g.repos, r)
	})
	return r
}

func (g *GitHub) repoNamed(fullName string) *Repo {
	return first(g.repos, func(r *Repo) bool { return strings.EqualFold(r.fullName, fullName) })
}

func (g *GitHub) repoOnceNamed(fullName string) *Repo {
	return first(g.repos, func(r *Repo) bool { return slices.Contains(r.formerNames, strings.ToLower(fullName)) })
}

func (r *Repo) owner() string { return path.Dir(r.fullName) }

func (r *Repo) link() string { return r.hub.Options.URL + "/" + r.fullName }

func (r *Repo) json() json.RawMessage {
	visibility := "private"
	if r.Public {
		visibility = "public"
	}
	return st.JSON(`{"id":%s,"name":%s,"full_name":%s,"owner":%s,"private":%s,"visibility":%s,"default_branch":%s,
		"archived":%s,"html_url":%s,"clone_url":%s}`, r.id, path.Base(r.fullName), r.fullName, organisationJSON(r.owner()),
		!r.Public, visibility, r.defaultBranch, r.archived, r.link(), r.link()+".git")
}

func (g *GitHub) serveRepositories() {
	g.in("GET", "", "metadata", func(c call) st.Answer { return st.Answer{Body: c.repo.json()} })
	g.in("GET", "/activity", "contents", func(c call) st.Answer {
		ref := strings.TrimPrefix(c.query("ref"), heads)
		all := where(c.repo.activity, func(a activity) bool { return ref == "" || a.Ref == heads+ref })
		slices.Reverse(all)
		return st.OK("%s", append([]activity{}, all[:min(len(all), pageSize(c))]...))
	})
	g.in("GET", "/branches/{branch}", "contents", func(c call) st.Answer {
		tip := c.repo.branches[c.PathValue("branch")]
		if tip == "" {
			return failure(notFound().Status, "Branch not found")
		}
		return st.OK(`{"name":%s,"commit":{"sha":%s}}`, c.PathValue("branch"), tip)
	})
	g.in("GET", "/git/ref/{ref}", "contents", func(c call) st.Answer {
		branch, isBranch := strings.CutPrefix(c.PathValue("ref"), "heads/")
		if !isBranch || c.repo.branches[branch] == "" {
			return notFound()
		}
		return st.OK(`{"ref":%s,"object":{"type":"commit","sha":%s}}`, heads+branch, c.repo.branches[branch])
	})
}

// Rename gives the repository another name, such as acme/shop. With another owner it is a transfer, and the app keeps
// the repository only if Install has put it there. The old name leads to the new one.
func (r *Repo) Rename(fullName string) {
	r.hub.act(func() {
		old := r.fullName
		r.formerNames = append(r.formerNames, strings.ToLower(old))
		r.fullName = fullName
		if r.hub.site != nil {
			r.hub.site.alias(old, fullName)
		}
		if path.Dir(old) == r.owner() {
			changes := st.JSON(`{"changes":{"repository":{"name":{"from":%s}}}}`, path.Base(old))
			r.emit("repository", Ana, action("renamed"), changes)
			return
		}
		changes := st.JSON(`{"changes":{"owner":{"from":{"organization":{"login":%s}}}}}`, path.Dir(old))
		r.emit("repository", Ana, action("transferred"), changes)
	})
}

// SetDefaultBranch picks another of the branches.
func (r *Repo) SetDefaultBranch(branch string) {
	r.hub.act(func() { r.setDefaultBranch(branch) })
}

func (r *Repo) setDefaultBranch(branch string) {
	changes := st.JSON(`{"changes":{"default_branch":{"from":%s}}}`, r.defaultBranch)
	r.defaultBranch = branch
	r.history.setDefault(branch)
	r.emit("repository", Ana, action("edited"), changes)
}

// Archive makes the repository read-only.
func (r *Repo) Archive() {
	r.hub.act(func() {
		r.archived = true
		r.emit("repository", Ana, action("archived"))
	})
}

// DeleteRepo deletes the repository.
func (r *Repo) DeleteRepo() {
	r.hub.act(func() {
		r.emit("repository", Ana, action("deleted"))
		r.fullName = "deleted/" + r.fullName
		r.formerNames = nil
	})
}
