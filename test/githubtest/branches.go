package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"parley/test/forgetest"
	st "parley/test/surfacetest"
)

const heads = "refs/heads/"

// history holds a repository's commits and refs.
type history interface {
	branches() map[string]string
	// setRef deletes the ref if commit is empty.
	setRef(ref, commit string)
	setDefault(branch string)
	has(commit string) bool
	// commit writes files on top of a parent, which may be empty.
	commit(by User, parent string, files map[string]string) string
	// diff is what head has changed since it parted from base.
	diff(base, head string) []file
	// merge makes a commit that no ref leads to yet. It is empty if the two conflict.
	merge(by User, base, head string, keepsHead bool) string
}

// Push adds a commit that changes these files, and returns its id. A new branch begins at the default one.
func (r *Repo) Push(by User, branch string, paths ...string) string {
	return r.PushFiles(by, forgetest.Commit{Branch: branch, Files: r.changed(paths)})
}

// changed gives each path a line that it has never had.
func (r *Repo) changed(paths []string) map[string]string {
	files := map[string]string{}
	r.hub.With(func() {
		r.changes++
		for _, path := range paths {
			files[path] = fmt.Sprintln("Change", r.changes)
		}
	})
	return files
}

// PushFiles is Push with the files' contents.
func (r *Repo) PushFiles(by User, c forgetest.Commit) (id string) {
	r.hub.act(func() {
		tips := r.history.branches()
		id = r.history.commit(by, cmp.Or(tips[c.Branch], tips[r.defaultBranch]), c.Files)
		r.history.setRef(heads+c.Branch, id)
		r.notice(by)
	})
	return id
}

// Tip is a branch's newest commit, or empty if there is no such branch.
func (r *Repo) Tip(branch string) (id string) {
	r.hub.With(func() { id = r.history.branches()[branch] })
	return id
}

// DeleteBranch also closes the pull requests from and into the branch.
func (r *Repo) DeleteBranch(by User, branch string) {
	r.hub.act(func() {
		r.history.setRef(heads+branch, "")
		r.notice(by)
	})
}

// RenameBranch moves the pull requests into the branch along with it, and closes those from it.
func (r *Repo) RenameBranch(by User, from, to string) {
	r.hub.act(func() {
		r.history.setRef(heads+to, r.branches[from])
		r.notice(by)
		if r.defaultBranch == from {
			r.setDefaultBranch(to)
		}
		for _, pull := range r.openPulls() {
			if pull.Base == from {
				pull.retarget(by, to)
			}
		}
		r.history.setRef(heads+from, "")
		r.notice(by)
	})
}

// Notice has GitHub see what a test has done to the branches behind its back, as pushes by one user.
func (r *Repo) Notice(by User) { r.hub.act(func() { r.notice(by) }) }

// notice tells of each branch that has moved, and has the pull requests follow.
func (r *Repo) notice(by User) {
	before := r.branches
	r.branches = r.history.branches()
	all := maps.Clone(before)
	maps.Copy(all, r.branches)
	for _, branch := range slices.Sorted(maps.Keys(all)) {
		if before[branch] == r.branches[branch] {
			continue
		}
		r.tellOfPush(by, branch, before[branch])
		for _, pull := range r.openPulls() {
			pull.follow(by, branch)
		}
	}
}

// none stands for the commit before a branch is made, and after it is deleted.
const none = "0000000000000000000000000000000000000000"

// activity is a move of one of the repository's own branches.
type activity struct {
	Ref    string          `json:"ref"`
	Before string          `json:"before"`
	After  string          `json:"after"`
	At     time.Time       `json:"timestamp"`
	Type   string          `json:"activity_type"`
	Actor  json.RawMessage `json:"actor"`
}

func (r *Repo) record(by User, branch, before, after string) {
	kind := "push"
	switch {
	case before == "":
		kind = "branch_creation"
	case after == "":
		kind = "branch_deletion"
	case slices.ContainsFunc(r.issues, func(i *Issue) bool { return i.mergeCommit == after }):
		kind = "pr_merge"
	}
	r.activity = append(r.activity, activity{
		Ref: heads + branch, Before: cmp.Or(before, none), After: cmp.Or(after, none),
		At: now(), Type: kind, Actor: userJSON(by),
	})
}

func (r *Repo) tellOfPush(by User, branch, before string) {
	after := r.branches[branch]
	commits := []json.RawMessage{}
	if after != "" {
		paths := map[string][]string{"added": {}, "removed": {}, "modified": {}}
		for _, f := range r.history.diff(cmp.Or(before, r.branches[r.defaultBranch], after), after) {
			paths[f.status] = append(paths[f.status], f.path)
		}
		commits = append(commits, joined(st.JSON(`{"id":%s,"message":"A change"}`, after), st.JSON("%s", paths)))
	}
	r.record(by, branch, before, after)
	r.emit("push", by, st.JSON(`{"ref":%s,"before":%s,"after":%s,"created":%s,"deleted":%s,"compare":%s,"commits":%s}`,
		heads+branch, cmp.Or(before, none), cmp.Or(after, none), before == "", after == "", r.link()+"/compare", commits))
	if after == "" {
		r.emit("delete", by, st.JSON(`{"ref":%s,"ref_type":"branch"}`, branch))
	}
}
