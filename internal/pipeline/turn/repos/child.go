package repos

import (
	"context"
	"fmt"
)

// branchOffScript moves only HEAD, so uncommitted work stays as it is, and the index is not written.
const branchOffScript = `branch=refs/heads/$1
shift
for dir in "$@"; do
	[ -e "./$dir/.git" ] || continue
	git() { command git -C "./$dir" -c core.hooksPath=/dev/null "$@"; }
	! git show-ref --quiet --verify "$branch" || continue
	if head=$(git rev-parse --quiet --verify HEAD); then
		git update-ref -- "$branch" "$head" || exit
	fi
	git symbolic-ref HEAD "$branch" || exit
done`

// BranchOff puts the checkouts that a child has from its parent on the child's own branch. It leaves alone one that has
// that branch, and runs in every turn, since a child that loses its files begins again with its parent's.
func (r *Repos) BranchOff(ctx context.Context) error {
	repos := r.Guard.Repos()
	if !r.Spec.Conversation.IsChild() || len(repos) == 0 {
		return nil
	}
	// A thread that began before its agent had a pattern has its checkout at the top.
	args := []string{"-c", branchOffScript, "branch-off", r.Spec.OwnBranch(), "."}
	for _, repo := range repos {
		if repo.Dir != "." {
			args = append(args, repo.Dir)
		}
	}
	if _, err := r.shell(ctx, args...); err != nil {
		return fmt.Errorf("begin a child's branch: %w", err)
	}
	return nil
}
