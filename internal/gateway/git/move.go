package git

import (
	"context"
)

// recordMove notes that someone else has created, moved or deleted a ref.
func (v view) recordMove(ctx context.Context, name string, followed bool) error {
	ref := v.history.Refs[name]
	tip := v.refs[name]
	taken, err := v.commits(ctx, ref.Tip, append(v.bases(name), tip)...)
	if err != nil {
		return err
	}
	ref.remember(taken)
	if tip != "" {
		if err := v.recordAdded(ctx, name, followed); err != nil {
			return err
		}
	}
	if err := v.markRemoved(ctx, ref, tip); err != nil {
		return err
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

// recordAdded notes the commits that a person's move has put on a ref.
func (v view) recordAdded(ctx context.Context, name string, followed bool) error {
	ref := v.history.Refs[name]
	tip := v.refs[name]
	// For a base branch the tip is enough: whatever is built on the branch has one of its tips in its history.
	added := []Commit{{ID: tip}}
	if followed || !v.isBase(name) {
		var err error
		if added, err = v.commits(ctx, tip, append(v.bases(name), ref.Tip)...); err != nil {
			return err
		}
	}
	own := v.history.ownIDs()
	for i, c := range added {
		added[i].Borrowed = own[c.ID]
	}
	ref.remember(added)
	if !followed {
		return nil
	}
	brought, err := v.broughtBy(ctx, ref.Tip, tip)
	if err != nil {
		return err
	}
	ref.rememberBrought(brought)
	return nil
}

// markRemoved notes which of a ref's commits its new tip leaves out. An empty tip leaves out all of them.
func (v view) markRemoved(ctx context.Context, ref *Ref, tip string) error {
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
		if c.Removed && !gone[c.ID] {
			ref.Commits[i].Own = false
		}
		ref.Commits[i].Removed = gone[c.ID]
	}
	return nil
}
