# Makes a base's checkout a conversation's own, and brings it to where the conversation starts. It runs in the sandbox.
# Whatever it writes is stored with the conversation, so it leaves the index alone unless the commit differs.
exec 2>&1
dir=$1 base_branch=$2 branch=$3 from=$4 to=$5 start=$6 start_tip=$7 head=$8 fetch=$9 has_gaps=${10}

cd "./$dir" || exit
git branch --move --force -- "$base_branch" "$branch" || exit
# A pull request needs its merge base.
[ -z "$head" ] || complete_history || exit
if [ "$fetch" = true ]; then
	if is_tip_only && [ -n "$start" ]; then
		fetch_tip "$start" "$start_tip" || exit
	else
		git fetch --quiet --prune --prune-tags --tags --force --no-auto-gc --no-recurse-submodules origin || exit
	fi
	if [ -n "$start" ] && [ "$start" != "$branch" ]; then
		git update-ref -- "refs/heads/$start" "$start_tip" || exit
	fi
fi
if [ -n "$head" ]; then
	git fetch --quiet --no-auto-gc --no-recurse-submodules -- origin "$head" || exit
	git update-ref -- refs/parley/head "$to" || exit
fi
echo "$to" >"$start_mark"
if [ "$from" = "$to" ]; then
	[ "$has_gaps" = false ] || fill_in "$from"
	exit 0
fi

# Unlike a checkout, read-tree looks only at the files that differ. It refuses to overwrite what setup has edited.
if ! git read-tree -m -u HEAD "$to" 2>/dev/null; then
	git read-tree --reset -u "$to" || exit
	echo "Files that setup had changed were replaced."
fi
git update-ref -m "start" HEAD "$to" || exit
fill_in "$from"
