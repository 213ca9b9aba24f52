package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	st "parley/test/surfacetest"
)

// maxFiles is the most that GitHub lists of a pull request.
const maxFiles = 3000

// AgentsFile is what a branch of the agent's changes, in a repository in memory. No push reaches such a repository, so
// a branch that begins with parley/ is made, with three lines in this file, when the app first proposes it.
const AgentsFile = "change.txt"

func (r *Repo) openPulls() []*Issue {
	return where(r.issues, func(i *Issue) bool { return i.isPull() && !i.closed })
}

// placeHead finds or makes the branches of a person's pull request. No webhook tells of them.
func (r *Repo) placeHead(i *Issue, files map[string]string) {
	r.branches = r.history.branches()
	i.Base = cmp.Or(i.Base, r.defaultBranch)
	if r.branches[i.Base] == "" {
		r.history.setRef(heads+i.Base, r.branches[r.defaultBranch])
	}
	isNew := r.branches[i.Branch] == "" || i.Fork
	if i.Commit == "" && (isNew || len(files) > 0) {
		i.Commit = r.history.commit(i.By, cmp.Or(r.branches[i.Base], r.branches[r.defaultBranch]), files)
	}
	i.Commit = cmp.Or(i.Commit, r.branches[i.Branch])
	if !i.Fork && r.branches[i.Branch] != i.Commit {
		r.record(i.By, i.Branch, r.branches[i.Branch], i.Commit)
		r.history.setRef(heads+i.Branch, i.Commit)
	}
	r.branches = r.history.branches()
}

func (i *Issue) setHead(commit string) {
	i.Commit = commit
	i.baseCommit = i.repo.branches[i.Base]
	i.mergeAsked = false
	i.repo.history.setRef(fmt.Sprintf("refs/pull/%d/head", i.Number), commit)
}

// follow keeps an open pull request up with a branch that has moved.
func (i *Issue) follow(by User, branch string) {
	isHead := branch == i.Branch && !i.Fork
	tip := i.repo.branches[branch]
	switch {
	case !isHead && branch != i.Base:
	case tip == "":
		i.setClosed(by, true)
	case isHead:
		before := i.Commit
		i.setHead(tip)
		i.moveComments(before)
		i.tell(by, "synchronize", st.JSON(`{"before":%s,"after":%s}`, before, tip))
	default:
		// No event tells that a push to the base has made a conflict.
		i.mergeAsked = false
	}
}

func (i *Issue) retarget(by User, base string) {
	changes := st.JSON(`{"changes":{"base":{"ref":{"from":%s},"sha":{"from":%s}}}}`, i.Base, i.baseCommit)
	i.Base = base
	i.setHead(i.Commit)
	i.tell(by, "edited", changes)
}

func (i *Issue) diff() []file { return i.repo.history.diff(i.baseCommit, i.Commit) }

func (i *Issue) nodeID() string { return fmt.Sprintf("PR_%d_%d", i.repo.id, i.Number) }

// asPull is the short form, which lists and the events of reviews have.
func (i *Issue) asPull() json.RawMessage {
	r := i.repo
	from, owner := r.json(), r.owner()
	if i.Fork {
		owner = string(i.By)
		from = st.JSON(`{"id":%s,"full_name":%s,"fork":true}`, forkID, owner+"/fork")
	}
	const end = `{"label":%s,"ref":%s,"sha":%s,"repo":%s}`
	return joined(i.common(2000+i.Number), st.JSON(`{"node_id":%s,"draft":%s,"merged_at":%s,"merge_commit_sha":%s,
		"head":`+end+`,"base":`+end+`}`, i.nodeID(), i.Draft, i.mergedAt(), orNull(i.mergeCommit),
		owner+":"+i.Branch, i.Branch, i.Commit, from, r.owner()+":"+i.Base, i.Base, i.baseCommit, r.json()))
}

func (i *Issue) inFull(mergeable *bool) json.RawMessage {
	state := "clean"
	switch {
	case mergeable == nil:
		state = "unknown"
	case !*mergeable:
		state = "dirty"
	case i.Blocked:
		state = "blocked"
	}
	mergedBy := json.RawMessage("null")
	if i.mergeCommit != "" {
		mergedBy = userJSON(i.mergedBy)
	}
	return joined(i.asPull(), st.JSON(`{"merged":%s,"merged_by":%s,"mergeable":%s,"mergeable_state":%s}`,
		i.mergeCommit != "", mergedBy, mergeable, state))
}

// mergeable is nil for the first call after a push, which only starts the test merge.
func (i *Issue) mergeable() *bool {
	if i.closed || !i.mergeAsked {
		i.mergeAsked = true
		return nil
	}
	return new(i.repo.history.merge(App, i.repo.branches[i.Base], i.Commit, true) != "")
}

func (i *Issue) setDraft(by User, draft bool) {
	if i.Draft == draft {
		return
	}
	i.Draft = draft
	if draft {
		i.tell(by, "converted_to_draft")
		return
	}
	i.tell(by, "ready_for_review")
}

// SetDraft makes a pull request a draft, or ready for review.
func (r *Repo) SetDraft(by User, number int, draft bool) {
	r.hub.act(func() { r.issue(number).setDraft(by, draft) })
}

// merge returns why the pull request cannot be merged, if it cannot.
func (i *Issue) merge(by User, method string) (refusal string) {
	r := i.repo
	switch {
	case i.closed:
		return "Pull Request is not mergeable"
	case i.Draft:
		return "Pull Request is still a draft"
	case i.Blocked:
		return "At least 1 approving review is required by reviewers with write access."
	}
	commit := r.history.merge(by, r.branches[i.Base], i.Commit, method == "merge")
	if commit == "" {
		return "Pull Request is not mergeable"
	}
	i.mergeCommit, i.mergedBy = commit, by
	i.setClosed(by, true)
	r.history.setRef(heads+i.Base, commit)
	r.notice(by)
	return ""
}

// Merge merges a pull request, which must be possible.
func (r *Repo) Merge(by User, number int) {
	r.hub.act(func() {
		if refusal := r.issue(number).merge(by, "merge"); refusal != "" {
			r.hub.T.Errorf("%s cannot merge #%d: %s", by, number, refusal)
		}
	})
}

// PullRequests lists the requests with which the app has opened pull requests.
func (r *Repo) PullRequests() (all []gjson.Result) {
	r.hub.With(func() { all = slices.Clone(r.proposals) })
	return all
}

func (g *GitHub) servePulls() {
	const pull = "/pulls/{pull_number}"
	g.in("GET", "/pulls", "pull_requests", func(c call) st.Answer {
		// GitHub ignores a head that does not name its owner.
		owner, head, named := strings.Cut(c.query("head"), ":")
		all := listed(c, func(i *Issue) bool {
			fromHead := !named || strings.EqualFold(owner, c.repo.owner()) && !i.Fork && i.Branch == head
			return i.isPull() && fromHead && cmp.Or(c.query("base"), i.Base) == i.Base
		})
		return paged(g, c, all, (*Issue).asPull)
	})
	g.in("GET", "/commits/{commit_sha}/pulls", "pull_requests", func(c call) st.Answer {
		all := where(c.repo.openPulls(), func(i *Issue) bool { return i.Commit == c.PathValue("commit_sha") })
		return paged(g, c, all, (*Issue).asPull)
	})
	g.in("GET", pull, "pull_requests", func(c call) st.Answer {
		size := st.JSON(`{"changed_files":%s}`, len(c.issue.diff()))
		return st.Answer{Body: g.inMedia(c, joined(c.issue.inFull(c.issue.mergeable()), size))}
	})
	g.in("GET", pull+"/files", "pull_requests", func(c call) st.Answer {
		all := c.issue.diff()
		return paged(g, c, all[:min(len(all), maxFiles)], file.json)
	})
	g.in("POST", "/pulls", "pull_requests", g.posting(g.openPull))
	g.in("PATCH", pull, "pull_requests", g.updatePull)
	g.in("PUT", pull+"/merge", "contents", func(c call) st.Answer {
		if c.Get("sha").Exists() && c.Get("sha").Str != c.issue.Commit {
			return failure(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
		}
		if refusal := c.issue.merge(App, cmp.Or(c.Get("merge_method").Str, "merge")); refusal != "" {
			return failure(http.StatusMethodNotAllowed, refusal)
		}
		return st.OK(`{"sha":%s,"merged":true,"message":"Pull Request successfully merged"}`, c.issue.mergeCommit)
	})
}

// badText refuses a title or a description that is too long, and fails the test for one that is not quiet.
func (g *GitHub) badText(c call) (_ st.Answer, refused bool) {
	title, body := c.Get("title"), c.Get("body")
	g.CheckQuiet(title.Str + "\n\n" + body.Str)
	switch {
	case title.Exists() && strings.TrimSpace(title.Str) == "":
		return invalid("PullRequest", "title", "missing_field", ""), true
	case utf8.RuneCountInString(title.Str) > 256:
		return invalid("PullRequest", "title", "custom", "title is too long (maximum is 256 characters)"), true
	case utf8.RuneCountInString(body.Str) > maxBody:
		return invalid("PullRequest", "body", "custom", "body is too long (maximum is 65536 characters)"), true
	}
	return st.Answer{}, false
}

func (g *GitHub) openPull(c call) st.Answer {
	r := c.repo
	if refusal, refused := g.badText(c); refused {
		return refusal
	}
	head, base := strings.TrimPrefix(c.Get("head").Str, r.owner()+":"), c.Get("base").Str
	if g.site == nil && strings.HasPrefix(head, "parley/") && r.branches[head] == "" {
		work := map[string]string{AgentsFile: "one\ntwo\n" + head + "\n"}
		r.history.setRef(heads+head, r.history.commit(App, r.branches[base], work))
		r.record(App, head, "", r.history.branches()[head])
	}
	r.branches = r.history.branches()
	same := func(i *Issue) bool { return !i.Fork && i.Branch == head && i.Base == base }
	switch {
	case r.branches[base] == "":
		return invalid("PullRequest", "base", "invalid", "")
	case r.branches[head] == "":
		return invalid("PullRequest", "head", "invalid", "")
	case r.branches[head] == r.branches[base]:
		return invalid("PullRequest", "", "custom", "No commits between "+base+" and "+head)
	case slices.ContainsFunc(r.openPulls(), same):
		return invalid("PullRequest", "", "custom", "A pull request already exists for "+r.owner()+":"+head+".")
	}
	r.proposals = append(r.proposals, c.Result)
	i := &Issue{
		By: App, Title: c.Get("title").Str, Body: c.Get("body").Str,
		Branch: head, Base: base, Commit: r.branches[head], Draft: c.Get("draft").Bool(),
	}
	r.open(i)
	return created(i.inFull(nil))
}

func (g *GitHub) updatePull(c call) st.Answer {
	i := c.issue
	if refusal, refused := g.badText(c); refused {
		return refusal
	}
	if c.Get("draft").Exists() {
		return g.Violation("only GraphQL changes whether a pull request is a draft")
	}
	base, state := cmp.Or(c.Get("base").Str, i.Base), cmp.Or(c.Get("state").Str, i.state())
	switch {
	case base != i.Base && c.repo.branches[base] == "":
		return invalid("PullRequest", "base", "invalid", "Proposed base branch '"+base+"' was not found")
	case base != i.Base && state == "closed":
		return invalid("PullRequest", "base", "invalid", "Cannot change the base branch of a closed pull request.")
	case state == "open" && i.mergeCommit != "":
		return invalid("PullRequest", "state", "custom", "state cannot be changed. The pull request has been merged.")
	}
	if title := c.Get("title"); title.Exists() {
		changes := st.JSON(`{"changes":{"title":{"from":%s}}}`, i.Title)
		i.Title = title.Str
		i.tell(App, "edited", changes)
	}
	if body := c.Get("body"); body.Exists() {
		changes := st.JSON(`{"changes":{"body":{"from":%s}}}`, i.Body)
		i.Body = body.Str
		i.tell(App, "edited", changes)
	}
	if base != i.Base {
		i.retarget(App, base)
	}
	i.setClosed(App, state == "closed")
	return st.Answer{Body: i.inFull(nil)}
}
