package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Push is an update that is to be decided.
type Push struct {
	Update
	// Own is set if it creates or moves one of the conversation's own branches.
	Own  bool
	Loss Loss
}

// Loss is what a push would undo of what people did.
type Loss struct {
	// Dropped describes their commits that it would take off the ref.
	Dropped []string
	// Restored describes the commits that they removed, and that it would bring back.
	Restored []string
	// Other says what else it would do.
	Other string
}

// Any reports whether the push would undo anything.
func (l Loss) Any() bool { return len(l.Dropped)+len(l.Restored) > 0 || l.Other != "" }

// String says it in a few sentences.
func (l Loss) String() string {
	var sentences []string
	if l.Other != "" {
		sentences = append(sentences, l.Other)
	}
	if len(l.Dropped) > 0 {
		sentences = append(sentences, "It drops what someone else pushed: "+someOf(l.Dropped)+".")
	}
	if len(l.Restored) > 0 {
		sentences = append(sentences, "It brings back what someone removed: "+someOf(l.Restored)+".")
	}
	return strings.Join(sentences, " ")
}

// maxNamed is how many commits fit in an approval.
const maxNamed = 5

func someOf(commits []string) string {
	if len(commits) <= maxNamed {
		return strings.Join(commits, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(commits[:maxNamed], "; "), len(commits)-maxNamed)
}

// change is an update with the commits that it would put on its ref, and those that it would take off.
type change struct {
	Update
	added, dropped []Commit
	// fresh has the added commits that no served ref reaches. Only those can be the conversation's new work.
	fresh map[string]bool
}

// weigh works out what an update would do. It reads only the mirror, the objects of the push and the history.
func (v view) weigh(ctx context.Context, u Update, ownBranch string) (c change, loss Loss, err error) {
	c.Update = u
	ref := v.history.ref(u.Ref)
	from, to := orEmpty(u.Old), orEmpty(u.New)
	bases := v.bases(u.Ref)
	if c.added, err = v.commits(ctx, to, append([]string{from}, bases...)...); err != nil {
		return c, loss, err
	}
	// The base branch's commits are not lost by a rebase, unless a person's move is what brought them to the ref.
	theirMove := from != "" && from != ref.Pushed
	staying := []string{to}
	if !theirMove || u.Deletes() {
		staying = append(staying, bases...)
	}
	if c.dropped, err = v.commits(ctx, from, staying...); err != nil {
		return c, loss, err
	}

	expendable := map[string]bool{}
	for _, known := range ref.Commits {
		expendable[known.ID] = known.Own
	}
	// Nor are those that people have taken off the base branch themselves, unless they also put them on a followed ref.
	if base := v.history.Refs[v.history.Base]; base != nil && base != ref && !theirMove {
		for _, known := range base.Commits {
			if _, onRef := expendable[known.ID]; !onRef {
				expendable[known.ID] = known.Removed && !v.history.wasBrought(known.ID)
			}
		}
	}
	for _, dropped := range c.dropped {
		if !expendable[dropped.ID] {
			loss.Dropped = append(loss.Dropped, dropped.title)
		}
	}
	removedHere := removedFrom(ref)
	removedAnywhere := removedFrom(slices.Collect(maps.Values(v.history.Refs))...)
	absent, err := v.unreached(ctx, idsOf(c.added), v.mirroredTips())
	if err != nil {
		return c, loss, err
	}
	if c.fresh, err = v.unreached(ctx, idsOf(c.added), v.refs.ids()); err != nil {
		return c, loss, err
	}
	for _, added := range c.added {
		if removedHere.has(added) || absent[added.ID] && removedAnywhere.has(added) {
			loss.Restored = append(loss.Restored, added.title)
		}
	}

	// New work on the conversation's own branch is the usual follow-up to a merged pull request.
	startsAfresh := isOwn(u.Ref, ownBranch) && len(loss.Restored) == 0
	switch {
	case ref.Deleted && !u.Deletes() && !startsAfresh:
		loss.Other = "It re-creates a ref that someone deleted."
	case theirMove && u.Deletes():
		loss.Other = "It deletes a ref that someone else pushed to."
	case theirMove && !strings.HasPrefix(u.Ref, heads):
		loss.Other = "It moves a ref that someone else set."
	case len(c.dropped) == maxListed, len(c.added) == maxListed && len(removedHere)+len(removedAnywhere) > 0:
		loss.Other = fmt.Sprintf("It changes over %d commits, which is too many to check.", maxListed)
	}
	return c, loss, nil
}

// mirroredTips gives the tips of the branches and tags. A pull request's ref outlives its branch, so it is left out.
func (v view) mirroredTips() (tips []string) {
	for name, id := range v.refs {
		if isMirrored(name) {
			tips = append(tips, id)
		}
	}
	return tips
}
