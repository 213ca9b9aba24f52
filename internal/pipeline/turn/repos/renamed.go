package repos

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
)

// RenameHistory keeps what is known of the branches of the thread's repository, if that has a new address.
func RenameHistory(ctx context.Context, spec turnspec.Spec, claim *store.Claim) error {
	if len(spec.FormerURLs) == 0 {
		return nil
	}
	present := git.Repo{URL: spec.Message().Work.URL}
	return claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		for _, url := range spec.FormerURLs {
			former := git.Repo{URL: url}
			if err := tx.RenameBranchHistory(ctx, present.Key(), tx.ID, former.Key()); err != nil {
				return fmt.Errorf("follow the repository's new name: %w", err)
			}
		}
		return nil
	})
}

// renameScript finds the checkout of the first of some addresses that has one, points it to the first address, and
// prints its folder.
const renameScript = `likely=$1 present=$2
shift
plain() { local url=${1%/}; url=${url%.git}; echo "${url,,}"; }
for url in "$@"; do
	for dir in "$likely" . * */*; do
		config=./$dir/.git/config
		[ -f "$config" ] && [ "$(plain "$(git config --file "$config" remote.origin.url)")" = "$(plain "$url")" ] || continue
		git config --file "$config" remote.origin.url "$present" && echo "$dir"
		exit
	done
done`

// RenameCheckout points the checkout of the thread's repository to its new address, if it has one. The checkout stays
// in its folder, which may be named after a former address. This runs in every turn, since !undo can take it back.
func (r *Repos) RenameCheckout(ctx context.Context) {
	repo, has := r.Guard.Has(r.Spec.Message().Work.URL)
	if !has || len(r.Spec.FormerURLs) == 0 {
		return
	}
	said, err := r.shell(ctx, append([]string{"-c", renameScript, "rename", repo.Dir, repo.URL}, r.Spec.FormerURLs...)...)
	if err != nil {
		r.Log.Warn("cannot point a checkout to its repository's new name", "repository", repo.URL, "err", err)
		return
	}
	if dir := strings.TrimSpace(said); filepath.IsLocal(dir) {
		r.Guard.SetDir(repo.URL, dir)
	}
}
