package git

import (
	"context"
	"fmt"
	"strings"
)

// Push is an update that is to be decided.
type Push struct {
	Update
	// Own is set if the push creates or moves one of the conversation's own branches.
	Own       bool
	Loss      Loss
	Workflows Workflows
}

// Loss is what a push would undo of what people did.
type Loss struct {
	// Dropped describes people's commits that the push would take off the ref.
	Dropped []string
	// Restored describes the commits that people removed, and that the push would bring back.
	Restored []string
	// Other says what else the push would do.
	Other string
}

// Any reports whether the push would undo anything.
func (l Loss) Any() bool { return len(l.Dropped)+len(l.Restored) > 0 || l.Other != "" }

// String describes the loss in a few sentences.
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
	// theirMove is set if someone else put the ref where it stands.
	theirMove bool
}

// weigh works out what an update would do. It reads only the mirror, the objects of the push and the history.
func (v view) weigh(ctx context.Context, u Update, ownBranch string) (change, Loss, error) {
	c, err := v.changeOf(ctx, u)
	if err != nil {
		return change{}, Loss{}, err
	}
	restored, err := v.restoredBy(ctx, c)
	if err != nil {
		return change{}, Loss{}, err
	}
	// New work on the conversation's own branch is the usual follow-up to a merged pull request.
	startsAfresh := isOwn(u.Ref, ownBranch) && len(restored) == 0
	return c, Loss{Dropped: v.droppedBy(c), Restored: restored, Other: v.otherLoss(c, startsAfresh)}, nil
}

// changeOf lists the commits that an update would add and drop.
func (v view) changeOf(ctx context.Context, u Update) (c change, err error) {
	from, to := orEmpty(u.Old), orEmpty(u.New)
	c.Update = u
	c.theirMove = from != "" && from != v.history.ref(u.Ref).Pushed
	bases := v.bases(u.Ref)
	if c.added, err = v.commits(ctx, to, append([]string{from}, bases...)...); err != nil {
		return c, err
	}
	// The base branch's commits are not lost by a rebase, unless a person's move is what brought them to the ref.
	staying := []string{to}
	if !c.theirMove || u.Deletes() {
		staying = append(staying, bases...)
	}
	if c.dropped, err = v.commits(ctx, from, staying...); err != nil {
		return c, err
	}
	c.fresh, err = v.unreached(ctx, idsOf(c.added), v.refs.ids())
	return c, err
}

// droppedBy describes the commits of people's that a change would take off its ref.
func (v view) droppedBy(c change) (titles []string) {
	ref := v.history.ref(c.Ref)
	expendable := map[string]bool{}
	// What people have taken off the base branch may go, unless they also put it on a followed ref.
	if base := v.history.Refs[v.history.Base]; base != nil && base != ref && !c.theirMove {
		for _, known := range base.Commits {
			expendable[known.ID] = known.Removed && !v.history.wasBrought(known.ID)
		}
	}
	// The ref's own record has the last word.
	for _, known := range ref.Commits {
		expendable[known.ID] = known.Own
	}
	for _, dropped := range c.dropped {
		if !expendable[dropped.ID] {
			titles = append(titles, dropped.title)
		}
	}
	return titles
}

// restoredBy describes the commits that people removed, from the ref or from the whole repository,
// and that a change would bring back.
func (v view) restoredBy(ctx context.Context, c change) (titles []string, err error) {
	removedHere := removedFrom(v.history.ref(c.Ref))
	removedAnywhere := v.history.removed()
	absent, err := v.unreached(ctx, idsOf(c.added), v.mirroredTips())
	if err != nil {
		return nil, err
	}
	for _, added := range c.added {
		purged := absent[added.ID] && removedAnywhere.has(added)
		if purged || removedHere.has(added) {
			titles = append(titles, added.title)
		}
	}
	return titles, nil
}

// otherLoss says what a change would undo besides commits, if anything.
func (v view) otherLoss(c change, startsAfresh bool) string {
	ref := v.history.ref(c.Ref)
	anyRemoved := len(removedFrom(ref)) > 0 || len(v.history.removed()) > 0
	switch {
	case ref.Deleted && !c.Deletes() && !startsAfresh:
		return "It re-creates a ref that someone deleted."
	case c.theirMove && c.Deletes():
		return "It deletes a ref that someone else pushed to."
	case c.theirMove && !strings.HasPrefix(c.Ref, heads):
		return "It moves a ref that someone else set."
	case len(c.dropped) == maxListed, len(c.added) == maxListed && anyRemoved:
		return fmt.Sprintf("It changes over %d commits, which is too many to check.", maxListed)
	}
	return ""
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
