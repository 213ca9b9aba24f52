package git

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Store keeps one conversation's History of each repository.
type Store interface {
	// Load returns nil if there is none.
	Load(ctx context.Context, repository string) (*History, error)
	Save(ctx context.Context, repository string, h *History) error
}

// Tracker keeps a conversation's histories current. It learns what the conversation did from the pushes that it
// makes for it, and takes every other move of a ref to be a person's.
type Tracker struct {
	Mirrors *Mirrors
	Store   Store
	Locks   *Locks
	// OwnBranch is the conversation's branch. Branches whose names continue it after a "-" are its own too.
	OwnBranch string
	// PullURL and PullBranch name the open pull request's branch, if the conversation is on one.
	PullURL, PullBranch string
	// Turn is the running turn, by the number of its first event.
	Turn int64
	// HandedOut has the trees, with their uncommitted work, of which people have taken a copy.
	HandedOut []string
}

// Key is the same however the repository's address is spelt.
func (r Repo) Key() string { return strings.ToLower(r.prefix()) }

// edit changes a repository's history, and stores it if change reports that there is something to store.
func (t Tracker) edit(ctx context.Context, r Repo, change func(*History) (changed bool, err error)) error {
	unlock, err := t.Locks.lock(ctx, r.Key())
	if err != nil {
		return err
	}
	defer unlock()
	h, err := t.Store.Load(ctx, r.Key())
	if err != nil {
		return err
	}
	isNew := h == nil
	if isNew {
		h = &History{}
	}
	changed, err := change(h)
	if err != nil {
		return err
	}
	if !changed && !isNew {
		return nil
	}
	// A push that was made is recorded even if its turn has just ended.
	return t.Store.Save(context.WithoutCancel(ctx), r.Key(), h)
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
	return isOwn(ref, t.OwnBranch) || t.isPull(r, ref)
}

// view is a repository as a refresh has just found it.
type view struct {
	mirror
	// defaultBranch is a ref's name, or empty.
	defaultBranch string
	refs          refs
	history       *History
}

// isBase reports whether a ref is the default branch, or the branch that work starts from.
func (v view) isBase(ref string) bool { return ref == v.defaultBranch || ref == v.history.Base }

// bases gives the tips of the default branch and of the branch that work starts from, other than ref itself.
func (v view) bases(ref string) (tips []string) {
	for _, base := range []string{v.defaultBranch, v.history.Base} {
		if base != ref && v.refs[base] != "" {
			tips = append(tips, v.refs[base])
		}
	}
	return tips
}

// update refreshes the mirror, and records what people have done to the refs that matter, and to the refs in also.
func (t Tracker) update(ctx context.Context, r Repo, also ...string) (view, error) {
	return t.updateWith(ctx, r, t.Mirrors.refresh, also...)
}

func (t Tracker) updateWith(ctx context.Context, r Repo, refresh refresher, also ...string) (v view, err error) {
	err = t.edit(ctx, r, func(h *History) (changed bool, err error) {
		refreshed, host, err := refresh(ctx, r)
		if err != nil {
			return false, err
		}
		v = view{mirror: refreshed, defaultBranch: host.head, history: h}
		// A fetch may have found more than the listing before it.
		if v.refs, err = v.mirror.refs(ctx); err != nil {
			return false, err
		}
		if v.tipOnly {
			h.recordStart(host.head, v.refs[host.head])
			return true, nil
		}
		h.Base = v.defaultBranch
		if r.Branch != "" {
			h.Base = heads + r.Branch
		}
		for name := range v.refs {
			if t.follows(r, h, name) || v.isBase(name) || slices.Contains(also, name) {
				ref := h.ref(name)
				ref.Pull = ref.Pull || t.isPull(r, name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(h.Refs)) {
			ref := h.Refs[name]
			current := ref.Tip == v.refs[name] && !ref.Unchecked
			if current || !isMirrored(name) {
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
