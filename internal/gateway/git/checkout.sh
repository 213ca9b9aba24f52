# Clones a repository, and begins a branch there. It runs in the sandbox.
exec 2>&1
url=$1 dir=$2 start=$3 branch=$4 head=$5 commit=$6 need=$7

clone=(command git)
[ "$need" != tip ] || clone=(git_for_tip)
"${clone[@]}" clone --quiet ${start:+--branch "$start"} -- "$url" "$dir" && cd "./$dir" || exit
if ! git rev-parse --quiet --verify HEAD >/dev/null && [ -n "$(git for-each-ref)" ]; then
	echo "It has no default branch; set one with branch."
	exit 1
fi
if [ "$need" = tip ] && [ -e .git/shallow ]; then
	: >"$tip_only_mark"
	echo "It is large, so its history follows later."
fi
if [ -n "$head" ]; then
	git fetch --quiet -- origin "$head" || exit
	git update-ref -- refs/parley/head "$commit" || exit
	git checkout --quiet --no-track -B "$branch" refs/parley/head || exit
else
	git checkout --quiet --no-track -b "$branch" || exit
fi
git rev-parse --quiet --verify HEAD >"$start_mark"
fill_in
