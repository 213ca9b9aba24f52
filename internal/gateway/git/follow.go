package git

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Shell runs bash with these arguments in the sandbox's working tree, and returns the end of its output.
// The agent can shape that output, so no push is ever allowed on the strength of it.
type Shell func(ctx context.Context, args ...string) (string, error)

// Outcome is what became of the working tree when it was to follow a branch.
type Outcome string

// The script follow.sh prints these, but for Failed.
const (
	// Failed means that git could not move the local branch.
	Failed Outcome = "failed"
	// Unpushed means that the local branch stays, since it has commits that were never pushed.
	Unpushed Outcome = "unpushed"
	// Uncommitted means that the local branch stays, since edits or an unfinished merge or rebase are in the way.
	Uncommitted Outcome = "uncommitted"
	// Carried means that the local branch moved, and the uncommitted edits with it.
	Carried Outcome = "carried"
	// Moved means that the local branch moved.
	Moved Outcome = "moved"
	// Current means that the local branch had followed already.
	Current Outcome = "current"
	// Elsewhere means that no local branch follows the remote branch.
	Elsewhere Outcome = "elsewhere"
)

// Followed reports whether there is nothing left to do.
func (o Outcome) Followed() bool { return o != Failed && o != Unpushed && o != Uncommitted }

// Move is what people did to a branch, and what the working tree did about it.
type Move struct {
	Branch string
	// Was is empty for a branch that had not been seen, and Now for one that was deleted.
	Was, Now string
	// Rewritten is set if commits were taken off the branch.
	Rewritten bool
	Outcome   Outcome
}

//go:embed follow.sh
var followScript string

// destination is what follow.sh is given.
type destination struct {
	// branch is the remote branch to follow. It is empty when the checkout is pinned to a commit of ref.
	branch, ref string
	// remoteTip is where branch stands, target where the local branch is to go, and base the base branch's tip.
	remoteTip, target, base string
	// otherBranches are the other remote branches that the history has.
	otherBranches []string
	// published has commits that have been on the remote branch, and so are not the only copy of any work.
	published []string
	// handedOut is Tracker.HandedOut.
	handedOut []string
}

func (d destination) follow(ctx context.Context, r Repo, shell Shell) Outcome {
	script := withFunctions(followScript)
	args := []string{"-c", script, "follow", r.Dir, r.URL, d.branch, d.ref, d.remoteTip, d.target, d.base}
	args = append(args, strings.Join(d.otherBranches, " "), strings.Join(d.handedOut, " "))
	said, err := shell(ctx, append(args, d.published...)...)
	if err != nil {
		return Failed
	}
	// Several local branches may follow one, and the worst outcome is the one to tell.
	for _, o := range []Outcome{Unpushed, Uncommitted, Carried, Moved, Current, Elsewhere} {
		if slices.Contains(strings.Fields(said), string(o)) {
			return o
		}
	}
	return Failed
}

// Follow brings the working tree to the branches that people have moved, as far as the history has them.
// lasting is the last turn whose effects the tree and the agent's memory still have.
// A move that a later turn dealt with is dealt with again, since that turn failed or was undone.
func (t Tracker) Follow(ctx context.Context, r Repo, shell Shell, lasting int64) (moves []Move, err error) {
	h, err := t.Store.Load(ctx, r.Key())
	if h == nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(h.Refs)) {
		ref := h.Refs[name]
		dealtWith := !ref.Behind && ref.FollowedIn <= lasting
		if dealtWith || ref.Unchecked {
			continue
		}
		move := Move{Branch: strings.TrimPrefix(name, heads), Was: ref.Was, Now: ref.Tip}
		move.Rewritten = slices.ContainsFunc(ref.Commits, func(c Commit) bool { return c.ID == ref.Was && c.Removed })
		move.Outcome = t.destination(h, name).follow(ctx, r, shell)
		firstSight := move.Was == "" && move.Now != ""
		if !firstSight || move.Outcome != Current {
			moves = append(moves, move)
		}
		err := t.edit(ctx, r, func(h *History) (bool, error) {
			ref := h.ref(name)
			ref.Behind = ref.Tip != move.Now || !move.Outcome.Followed()
			ref.FollowedIn = t.Turn
			return true, nil
		})
		if err != nil {
			return moves, err
		}
	}
	return moves, nil
}

func (t Tracker) destination(h *History, name string) destination {
	ref := h.Refs[name]
	d := destination{branch: strings.TrimPrefix(name, heads), remoteTip: ref.Tip, target: ref.Tip}
	d.published = idsOf(ref.Commits)
	d.handedOut = t.HandedOut
	if base := h.Refs[h.Base]; base != nil {
		d.base = base.Tip
	}
	if ref.Deleted && isOwn(name, t.OwnBranch) {
		d.target = d.base
	}
	if ref.Pull {
		// The branch may have been rewritten between the mention and the checkout.
		d.published = append(d.published, pinned)
	}
	for other, known := range h.Refs {
		if other != name && known.Tip != "" {
			d.otherBranches = append(d.otherBranches, strings.TrimPrefix(other, heads))
		}
	}
	return d
}

// pinned is the ref in a checkout that has the commit of its Head that it was last brought to.
const pinned = "refs/parley/head"

// Pin brings what is checked out to a commit of the repository's Head, unless that would lose work.
func (t Tracker) Pin(ctx context.Context, r Repo, shell Shell, commit string) (Outcome, error) {
	h, err := t.Store.Load(ctx, r.Key())
	if err != nil {
		return Failed, err
	}
	d := destination{ref: r.Head, target: commit, published: []string{pinned}}
	if h != nil {
		for _, ref := range h.Refs {
			if ref.Pull {
				d.published = append(d.published, idsOf(ref.Commits)...)
			}
		}
	}
	return d.follow(ctx, r, shell), nil
}

// Has reports whether a commit is checked out, or is in the history of what is.
func (r Repo) Has(ctx context.Context, shell Shell, commit string) bool {
	const script = `cd "./$1" && git merge-base --is-ancestor --end-of-options "$2" HEAD`
	_, err := shell(ctx, "-c", script, "has", r.Dir, commit)
	return err == nil
}

// adoptScript prints a line for each remote branch that the checkout knows: its name, its tip, and the newest
// commits that it has ever had there.
const adoptScript = `cd "./$1" || exit 0
remote=refs/remotes/origin
git for-each-ref --format='%(refname)' "$remote/$2" "$remote/$2-*" ${3:+"$remote/$3"} |
while read -r ref; do
	past=$(git rev-list --walk-reflogs "$ref" --)
	newest=$(git rev-list --ignore-missing --max-count=30 "$ref" $past --not origin/HEAD --)
	echo "${ref#$remote/}" $(git rev-parse "$ref") $newest
done`

// Adopt begins the history of a checkout that has none, from what the checkout remembers of its remote branches.
// None of those commits counts as the conversation's own, so this can only make more pushes ask.
func (t Tracker) Adopt(ctx context.Context, r Repo, shell Shell) error {
	if h, err := t.Store.Load(ctx, r.Key()); h != nil || err != nil {
		return err
	}
	var pull string
	if r.Is(t.PullURL) {
		pull = t.PullBranch
	}
	listed, err := shell(ctx, "-c", adoptScript, "adopt", r.Dir, t.OwnBranch, pull)
	if err != nil {
		return fmt.Errorf("list the checkout's remote branches: %w", err)
	}
	return t.edit(ctx, r, func(h *History) (bool, error) {
		for line := range strings.Lines(listed) {
			branch, rest, _ := strings.Cut(line, " ")
			ids := strings.Fields(rest)
			malformed := slices.ContainsFunc(ids, func(id string) bool { return !objectID.MatchString(id) })
			if malformed || len(ids) == 0 || !t.follows(r, h, heads+branch) {
				continue
			}
			ref := h.ref(heads + branch)
			*ref = Ref{Tip: ids[0], Pull: branch == pull, Unchecked: true}
			for _, id := range ids[1:] {
				ref.Commits = append(ref.Commits, Commit{ID: id})
			}
		}
		return true, nil
	})
}
