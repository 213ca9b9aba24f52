# Brings a checkout's local branches to a commit, unless that would lose work, and prints what came of it.
# It runs in the sandbox. $branch is empty when the checkout is pinned to a commit of $ref.
dir=$1 url=$2 branch=$3 ref=$4 remote_tip=$5 target=$6 base=$7 other_branches=$8 handed_out=$9
shift 9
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

differing() { git diff-tree -r -z --no-renames --name-only "$1" "$2"; }

# was_committed AT TREE PATH reports whether one of the commits that are to be followed has the file as TREE does.
was_committed() {
	local mine commit
	mine=$(git ls-tree "$2" -- "$3")
	for commit in $(git rev-list --full-history --max-count=100 "$target" --not "$1" -- "$3"); do
		[ "$(git ls-tree "$commit" -- "$3")" != "$mine" ] || return 0
	done
	return 1
}

# yield_edits AT gives the edited files that are in the way the target's content, if the target builds on those edits:
# someone took the tree as it is now, or has committed each file as it is. The tree stays under refs/parley/was/.
yield_edits() (
	export GIT_LITERAL_PATHSPECS=1
	index=$(mktemp) || exit
	trap 'rm -f "$index"' EXIT
	cp -p "$(git rev-parse --git-path index)" "$index" &&
		tree=$(export GIT_INDEX_FILE=$index; git add --all && git write-tree) || exit
	declare -A incoming
	while IFS= read -r -d '' path; do incoming[$path]=1; done < <(differing "$1" "$target")
	present=() absent=()
	while IFS= read -r -d '' path; do
		[ -n "${incoming[$path]}" ] || continue
		[[ " $handed_out " == *" $tree "* ]] || was_committed "$1" "$tree" "$path" || exit
		if git cat-file -e "$target:$path" 2>/dev/null; then present+=("$path"); else absent+=("$path"); fi
	done < <(differing "$1" "$tree")
	[ $((${#present[@]} + ${#absent[@]})) != 0 ] || exit
	kept=$(git commit-tree -p "$1" -m "Uncommitted work that was handed back" "$tree") &&
		git update-ref "refs/parley/was/$kept" "$kept" || exit
	[ ${#absent[@]} = 0 ] || git rm --quiet --force --ignore-unmatch -- "${absent[@]}" || exit
	[ ${#present[@]} = 0 ] || git checkout --quiet "$target" -- "${present[@]}"
)

# check_out NAME carries edits along, and refuses to overwrite any.
check_out() {
	if [ "$1" = HEAD ]; then
		git checkout --quiet --no-overwrite-ignore --detach "$target"
	else
		git checkout --quiet --no-overwrite-ignore --no-track -B "$1" "$target"
	fi
}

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
	if [ "$name" != "$current" ]; then
		git branch --quiet --force --no-track -- "$name" "$target"
	else
		check_out "$name" || { yield_edits "$at" && check_out "$name"; }
	fi >&2 || { echo uncommitted; return; }
	if [ "$name" = "$current" ]; then
		fill_in "$at" >&2
		# The turn's own changes leave this move out.
		echo "$at $target" >>"$(git rev-parse --git-path parley-followed)"
	fi
	if [ "$name" = "$current" ] && ! git diff --quiet HEAD --; then echo carried; else echo moved; fi
}

outcomes=$(followers | while read -r name; do follow "$name"; done) || exit
echo "${outcomes:-elsewhere}"
if [ -z "$branch" ] && [[ $outcomes != un* ]]; then
	git update-ref refs/parley/head "$target"
fi
