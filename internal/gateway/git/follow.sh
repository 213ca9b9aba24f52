# Brings a checkout's local branches to a commit, unless that would lose work, and prints what came of it.
# It runs in the sandbox. $branch is empty when the checkout is pinned to a commit of $ref.
dir=$1 url=$2 branch=$3 ref=$4 remote_tip=$5 target=$6 base=$7 other_branches=$8
shift 8
# These commits have been on the remote branch, so they are not the only copy of any work.
published=("$@")

resolve() { git rev-parse --quiet --verify "$1^{commit}"; }

cd "./$dir" || exit
if [ -z "$(resolve "$target")" ] ||
	{ [ -n "$branch" ] && [ "$(resolve "refs/remotes/origin/$branch")" != "$remote_tip" ]; }; then
	git fetch --quiet --prune --no-recurse-submodules \
		-- "$url" '+refs/heads/*:refs/remotes/origin/*' ${ref:+"$ref"} || exit
fi
[ -n "$target" ] || { echo elsewhere; exit; }
resolve "$target" >/dev/null || exit
current=$(git symbolic-ref --quiet --short HEAD || echo HEAD)

# A local branch that has a remote branch of its own name follows only that one.
is_spoken_for() { [[ " $other_branches " == *" $1 "* ]]; }

followers() {
	[ -n "$branch" ] || { echo "$current"; return; }
	local name upstream found
	while read -r name upstream; do
		if [ "$name" = "$branch" ] || { [ "$upstream" = "refs/remotes/origin/$branch" ] && ! is_spoken_for "$name"; }; then
			echo "$name"
			found=1
		fi
	done <<<"$(git for-each-ref --format='%(refname:lstrip=2) %(upstream)' refs/heads)"
	# This is for work that was pushed as HEAD:branch.
	if [ -z "$found" ] && ! is_spoken_for "$current" && [[ " ${published[*]} " == *" $(resolve HEAD) "* ]]; then
		echo "$current"
	fi
}

is_midway() {
	local state
	for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-merge rebase-apply; do
		[ -e "$(git rev-parse --git-path $state)" ] && return
	done
}

count() { git rev-list --ignore-missing --count "$@" --; }

follow() {
	local name=$1 at
	if [ "$name" = HEAD ]; then at=$(resolve HEAD); else at=$(resolve "refs/heads/$name"); fi
	[ -n "$at" ] || { echo elsewhere; return; }
	if git merge-base --is-ancestor "$target" "$at" &&
		[ "$(count "$at" --not "$target")" = "$(count "$at" --not "$target" "${published[@]}")" ]; then
		echo current
		return
	fi
	[ "$(count "$at" --not "$target" ${base:+"$base"} "${published[@]}")" = 0 ] || { echo unpushed; return; }
	is_midway && { echo uncommitted; return; }

	git merge-base --is-ancestor "$at" "$target" || git update-ref "refs/parley/was/$at" "$at" || exit
	# A checkout carries edits along, and refuses to overwrite any.
	if [ "$name" != "$current" ]; then
		git branch --quiet --force --no-track -- "$name" "$target"
	elif [ "$name" = HEAD ]; then
		git checkout --quiet --no-overwrite-ignore --detach "$target"
	else
		git checkout --quiet --no-overwrite-ignore --no-track -B "$name" "$target"
	fi >&2 || { echo uncommitted; return; }
	[ "$name" != "$current" ] || fill_in "$at" >&2
	if [ "$name" = "$current" ] && ! git diff --quiet HEAD --; then echo carried; else echo moved; fi
}

outcomes=$(followers | while read -r name; do follow "$name"; done) || exit
echo "${outcomes:-elsewhere}"
if [ -z "$branch" ] && [[ $outcomes != un* ]]; then
	git update-ref refs/parley/head "$target"
fi
