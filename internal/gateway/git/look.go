package git

import "context"

// WorthAsking reports whether a turn should ask the repository's host what people have done.
// It always should once there is a branch to follow. Until then a person could only have created one, which is rare,
// so only a turn that resumes the conversation asks.
func (t Tracker) WorthAsking(ctx context.Context, r Repo, resumed bool) (bool, error) {
	h, err := t.Store.Load(ctx, r.Key())
	if h == nil {
		return false, err
	}
	for name := range h.Refs {
		if resumed || t.follows(r, h, name) {
			return true, nil
		}
	}
	return false, nil
}

// Stale asks the host, in one call, whether any branch that is followed is not where the history has it.
func (t Tracker) Stale(ctx context.Context, r Repo) (bool, error) {
	host, err := t.Mirrors.list(ctx, r)
	if err != nil {
		return false, err
	}
	h, err := t.Store.Load(ctx, r.Key())
	if h == nil {
		return true, err
	}
	now := host.refs
	for name := range now {
		if t.follows(r, h, name) {
			h.ref(name)
		}
	}
	for name, ref := range h.Refs {
		if t.follows(r, h, name) && (ref.Tip != now[name] || ref.Unchecked) {
			return true, nil
		}
	}
	return false, nil
}

// Update refreshes the mirror, and records what people have done.
func (t Tracker) Update(ctx context.Context, r Repo) error {
	_, err := t.update(ctx, r)
	return err
}

// Record notes the commit that a conversation starts from, for a checkout that was not fetched through the gateway.
// If people later purge that commit, a push that brings it back asks.
func (t Tracker) Record(ctx context.Context, r Repo, tip Tip) error {
	return t.edit(ctx, r, func(h *History) (bool, error) {
		if tip.Branch != "" {
			h.recordStart(heads+tip.Branch, tip.Commit)
		}
		return true, nil
	})
}

// HasFetched reports whether the conversation has seen any of a repository's branches.
func (t Tracker) HasFetched(ctx context.Context, r Repo) bool {
	h, _ := t.Store.Load(ctx, r.Key())
	return h != nil && len(h.Refs) > 0
}
