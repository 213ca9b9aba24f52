package git

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Store keeps one conversation's History of each repository.
type Store interface {
	// Load returns nil if there is none.
	Load(ctx context.Context, repository string) (*History, error)
	Save(ctx context.Context, repository string, h *History) error
}

// Locks lets one call at a time work on each of a conversation's histories. The zero value is ready.
type Locks struct{ all sync.Map }

// Tracker keeps a conversation's histories current. It learns what the conversation did from the pushes that it
// makes for it, and takes every other move of a ref to be a person's.
type Tracker struct {
	Mirrors *Mirrors
	Store   Store
	Locks   *Locks
	// Own is the conversation's branch. Those whose names continue it after a "-" are its own too.
	Own string
	// PullURL and PullBranch name the open pull request's branch, if the conversation is on one.
	PullURL, PullBranch string
	// Turn is the running turn, by the number of its first event.
	Turn int64
}

// key is the same however the repository's address is spelt.
func (r Repo) key() string { return strings.ToLower(r.prefix()) }

// edit changes a repository's history, and stores it if change reports that there is something to store.
func (t Tracker) edit(ctx context.Context, r Repo, change func(*History) (changed bool, err error)) error {
	found, _ := t.Locks.all.LoadOrStore(r.key(), make(chan struct{}, 1))
	lock := found.(chan struct{})
	select {
	case lock <- struct{}{}:
		defer func() { <-lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	h, err := t.Store.Load(ctx, r.key())
	if err != nil {
		return err
	}
	isNew := h == nil
	if isNew {
		h = &History{}
	}
	changed, err := change(h)
	if err != nil || !changed && !isNew {
		return err
	}
	// A push that was made is recorded even if its turn has just ended.
	return t.Store.Save(context.WithoutCancel(ctx), r.key(), h)
}

func (t Tracker) isPull(r Repo, ref string) bool {
	return t.PullBranch != "" && r.Is(t.PullURL) && ref == heads+t.PullBranch
}

// follows reports whether the working tree is to keep up with a ref.
func (t Tracker) follows(r Repo, h *History, ref string) bool {
	known := h.Refs[ref]
	if known != nil && known.Pushed != "" {
		return strings.HasPrefix(ref, heads)
	}
	return isOwn(ref, t.Own) || t.isPull(r, ref)
}

// view is a repository as a refresh has just found it.
type view struct {
	mirror
	// defaultBranch is a ref's name, or empty.
	defaultBranch string
	refs          refs
	history       *History
}

// bases gives the tips of the default branch and of the branch that work starts from, other than ref itself.
func (v view) bases(ref string) (tips []string) {
	for _, base := range []string{v.defaultBranch, v.history.Base} {
		if base != ref && v.refs[base] != "" {
			tips = append(tips, v.refs[base])
		}
	}
	return tips
}

// update refreshes the mirror, and records what people have done to the refs that matter, and to those in also.
func (t Tracker) update(ctx context.Context, r Repo, also ...string) (view, error) {
	v := view{mirror: t.Mirrors.of(r)}
	err := t.edit(ctx, r, func(h *History) (changed bool, err error) {
		v.history = h
		if v.defaultBranch, err = t.Mirrors.refresh(ctx, r); err != nil {
			return false, err
		}
		if v.refs, err = v.mirror.refs(ctx); err != nil {
			return false, err
		}
		h.Base = v.defaultBranch
		if r.Branch != "" {
			h.Base = heads + r.Branch
		}
		for name := range v.refs {
			if t.follows(r, h, name) || name == v.defaultBranch || name == h.Base || slices.Contains(also, name) {
				ref := h.ref(name)
				ref.Pull = ref.Pull || t.isPull(r, name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(h.Refs)) {
			ref := h.Refs[name]
			if !isMirrored(name) || ref.Tip == v.refs[name] && !ref.Unchecked {
				continue
			}
			changed = true
			if err := v.recordMove(ctx, name, t.follows(r, h, name)); err != nil {
				return false, err
			}
		}
		return changed, nil
	})
	return v, err
}

func isMirrored(ref string) bool {
	return strings.HasPrefix(ref, heads) || strings.HasPrefix(ref, "refs/tags/")
}

// recordMove notes that someone else has created, moved or deleted a ref.
func (v view) recordMove(ctx context.Context, name string, followed bool) error {
	ref, tip := v.history.Refs[name], v.refs[name]
	bases := v.bases(name)
	taken, err := v.commits(ctx, ref.Tip, slices.Concat(bases, []string{tip})...)
	if err != nil {
		return err
	}
	ref.remember(taken)

	var added []Commit
	isBase := name == v.defaultBranch || name == v.history.Base
	if followed || !isBase {
		added, err = v.commits(ctx, tip, slices.Concat(bases, []string{ref.Tip})...)
	} else if tip != "" {
		// Whatever is built on a base branch has one of these tips in its history.
		added = []Commit{{ID: tip}}
	}
	if err != nil {
		return err
	}
	own := v.history.ownIDs()
	for i, c := range added {
		added[i].Borrowed = own[c.ID]
	}
	ref.remember(added)

	if followed && tip != "" {
		brought, err := v.broughtBy(ctx, ref.Tip, tip)
		if err != nil {
			return err
		}
		ref.rememberBrought(brought)
	}

	var tips []string
	if tip != "" {
		tips = []string{tip}
	}
	gone, err := v.unreached(ctx, idsOf(ref.Commits), tips)
	if err != nil {
		return err
	}
	for i, c := range ref.Commits {
		// A commit that a person has put back is there by their doing.
		ref.Commits[i].Own = c.Own && (!c.Removed || gone[c.ID])
		ref.Commits[i].Removed = gone[c.ID]
	}

	if !ref.Behind && ref.Tip != tip {
		ref.Was = ref.Tip
	}
	ref.Tip = tip
	ref.Deleted = tip == ""
	ref.Behind = followed
	ref.Unchecked = false
	return nil
}
