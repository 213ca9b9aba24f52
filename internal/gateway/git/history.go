package git

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// History is what one conversation knows of a repository's refs: which commits it pushed, and what other people
// did. It is kept outside the sandbox, and its JSON is stored.
type History struct {
	// Refs has the conversation's branches, its pull request's, the branches that work starts from, and any other
	// ref that it has tried to push to.
	Refs map[string]*Ref `json:"refs"`
	// Base names the branch that work starts from.
	Base string `json:"base,omitempty"`
}

// Ref is the history of one branch or tag.
type Ref struct {
	// Tip is where the ref was last seen, or empty if it did not exist.
	Tip string `json:"tip,omitempty"`
	// Pushed is where the conversation last put it.
	Pushed string `json:"pushed,omitempty"`
	// Deleted is set while the ref is gone because someone else deleted it.
	Deleted bool `json:"deleted,omitempty"`
	// Pull is set for the branch of the pull request that the conversation is on.
	Pull bool `json:"pull,omitempty"`
	// Commits has the ref's commits that no base branch had, and those that someone else took off it. Newest first.
	Commits []Commit `json:"commits,omitempty"`
	// Brought has the ids of the newest commits that people's moves put on the ref, even if a base branch had them.
	Brought []string `json:"brought,omitempty"`
	// Unchecked is set while the ref's history is only what the working tree says, or began on.
	Unchecked bool `json:"unchecked,omitempty"`

	// Behind is set from when someone else moves the ref until the working tree has followed, or the agent has pushed.
	Behind bool `json:"behind,omitempty"`
	// Was is where the ref stood before that move.
	Was string `json:"was,omitempty"`
	// FollowedIn is the turn that last dealt with a move, by the number of its first event.
	FollowedIn int64 `json:"followed_in,omitempty"`
}

// Commit is a commit that has been on a ref.
type Commit struct {
	ID string `json:"id"`
	// Stamp is a digest of the author, the author's date and the subject, which a rebase or an amend keeps.
	Stamp string `json:"stamp,omitempty"`
	// Patch is git's id for the change, which a cherry-pick or a new message keeps.
	Patch string `json:"patch,omitempty"`
	// Own is set if the conversation brought the commit to the repository, and put it on the ref.
	Own bool `json:"own,omitempty"`
	// Borrowed is set if a person put one of the conversation's commits on the ref. It is theirs on this ref only.
	Borrowed bool `json:"borrowed,omitempty"`
	// Removed is set if someone else took the commit off the ref.
	Removed bool `json:"removed,omitempty"`

	// title describes the commit to people. It is not stored.
	title string
}

// marks are what the commit may have in common with a copy of it.
func (c Commit) marks() []string {
	return slices.DeleteFunc([]string{c.ID, c.Stamp, c.Patch}, func(mark string) bool { return mark == "" })
}

// markSet recognises some commits, and copies of them.
type markSet map[string]bool

func (s markSet) add(c Commit) {
	for _, mark := range c.marks() {
		s[mark] = true
	}
}

func (s markSet) has(c Commit) bool {
	return slices.ContainsFunc(c.marks(), func(mark string) bool { return s[mark] })
}

// removedFrom recognises what people took off these refs. What a rebase carried over to a new commit was not removed.
func removedFrom(refs ...*Ref) markSet {
	removed, present := markSet{}, markSet{}
	for _, ref := range refs {
		for _, c := range ref.Commits {
			if c.Removed {
				removed.add(c)
			} else {
				present.add(c)
			}
		}
	}
	for mark := range present {
		delete(removed, mark)
	}
	return removed
}

// removed recognises what people took off any ref, and no other ref has.
func (h *History) removed() markSet { return removedFrom(slices.Collect(maps.Values(h.Refs))...) }

func idsOf(commits []Commit) (ids []string) {
	for _, c := range commits {
		ids = append(ids, c.ID)
	}
	return ids
}

// maxKept bounds a ref's commits. A commit that has been forgotten counts as someone else's.
const maxKept = 2 * maxListed

// remember adds the commits that the ref's history does not have yet.
func (r *Ref) remember(commits []Commit) {
	var added []Commit
	for _, c := range commits {
		i := slices.IndexFunc(r.Commits, func(known Commit) bool { return known.ID == c.ID })
		if i < 0 {
			added = append(added, c)
		} else if r.Commits[i].Stamp == "" {
			r.Commits[i].Stamp = c.Stamp
			r.Commits[i].Patch = c.Patch
		}
	}
	r.Commits = append(added, r.Commits...)
	r.Commits = r.Commits[:min(len(r.Commits), maxKept)]
}

// rememberBrought adds to the commits that people's moves put on the ref.
func (r *Ref) rememberBrought(ids []string) {
	older := slices.DeleteFunc(r.Brought, func(id string) bool { return slices.Contains(ids, id) })
	r.Brought = slices.Concat(ids, older)
	r.Brought = r.Brought[:min(len(r.Brought), maxKept)]
}

// wasBrought reports whether a person's move put a commit on any ref that the conversation follows.
func (h *History) wasBrought(id string) bool {
	for _, ref := range h.Refs {
		if slices.Contains(ref.Brought, id) {
			return true
		}
	}
	return false
}

// recordPush notes a push that the conversation made in a turn.
func (h *History) recordPush(c change, turn int64) {
	ref := h.ref(c.Ref)
	own := h.ownIDs()
	theirs := h.theirs()
	// On this ref, a person's borrowed and removed commits count too.
	for _, commit := range ref.Commits {
		if !commit.Own {
			theirs.add(commit)
		}
	}
	added := slices.Clone(c.added)
	for i, commit := range added {
		broughtFirst := c.fresh[commit.ID] || own[commit.ID]
		added[i].Own = broughtFirst && !theirs.has(commit)
	}
	replaced := append(idsOf(c.dropped), idsOf(added)...)
	ref.Commits = slices.DeleteFunc(ref.Commits, func(old Commit) bool { return slices.Contains(replaced, old.ID) })
	ref.remember(added)
	ref.Tip = orEmpty(c.New)
	ref.Pushed = ref.Tip
	ref.Deleted = false
	if ref.Behind {
		// The push has dealt with the move. Was stays, to describe the move again if this turn is undone.
		ref.Behind = false
		ref.FollowedIn = max(ref.FollowedIn, turn)
	}
}

// recordStart notes a tip of the branch that work starts from. The next update looks at what became of it.
func (h *History) recordStart(name, commit string) {
	h.Base = name
	ref := h.ref(name)
	if ref.Tip != commit {
		ref.remember([]Commit{{ID: commit}})
		ref.Tip = cmp.Or(ref.Tip, commit)
		ref.Unchecked = true
	}
}

// ownIDs gives the commits that are the conversation's own on any ref.
func (h *History) ownIDs() map[string]bool {
	own := map[string]bool{}
	for _, ref := range h.Refs {
		for _, c := range ref.Commits {
			if c.Own {
				own[c.ID] = true
			}
		}
	}
	return own
}

// theirs recognises the commits that people have on any ref. They stay theirs when the agent copies them.
func (h *History) theirs() markSet {
	theirs := markSet{}
	for _, ref := range h.Refs {
		for _, c := range ref.Commits {
			if !c.Own && !c.Borrowed && !c.Removed {
				theirs.add(c)
			}
		}
	}
	return theirs
}

// ref returns a ref's history, and begins one if need be.
func (h *History) ref(name string) *Ref {
	if h.Refs == nil {
		h.Refs = map[string]*Ref{}
	}
	if h.Refs[name] == nil {
		h.Refs[name] = &Ref{}
	}
	return h.Refs[name]
}

const heads = "refs/heads/"

// isOwn reports whether a ref is the branch own, or one whose name continues that after a "-".
func isOwn(ref, own string) bool {
	return ref == heads+own || strings.HasPrefix(ref, heads+own+"-")
}
