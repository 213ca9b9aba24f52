# Prints each repository's patches: the whole conversation's, and that since this script last ran. It changes nothing
# in a repository. What it needs next time is in the home folder, so that !undo and forks treat that as they do the tree.
own_branch=$1 max_edits=$2 max_file=$3 max_bytes=$4
kept=$HOME/.parley/changes
empty=4b825dc642cb6eb9a060e54bf8d69288fbee4904
mkdir -p "$kept/objects" "$tmp/notes" || exit

# leave_out_large keeps large files out of the object store. A few binary bytes that change with the file stand in.
leave_out_large() {
	local small=() i=0 size time path stand_in
	if [ ${#edited[@]} -gt "$max_edits" ]; then
		edited=("${edited[@]:0:max_edits}")
		echo "parley cut"
	fi
	[ ${#edited[@]} -gt 0 ] || return 0
	each "${edited[@]}" | xargs -0 stat -c '%s %Y' -- >"$tmp/sizes" 2>/dev/null || true
	for path in "${edited[@]}"; do
		read -r size time || size=0
		if [ ! -r "$path" ] && [ ! -L "$path" ] || { [ -f "$path" ] && ((size > max_file || i + size > max_bytes)); }; then
			stand_in=$(printf '\0%s %s' "$size" "$time" | git hash-object -w --stdin) || return
			git update-index --add --replace --cacheinfo "$([ -x "$path" ] && echo 100755 || echo 100644)" \
				"$stand_in" "$path" || return
		else
			small+=("$path")
			i=$((i + size))
		fi
	done <"$tmp/sizes"
	edited=("${small[@]}")
}

# merge FROM TO ONTO prints the tree ONTO with the change from FROM to TO. Where they conflict, ONTO stays.
merge() (
	[ "$1" != "$2" ] || { echo "$3"; exit; }
	[ "$1" != "$3" ] || { git rev-parse "$2^{tree}"; exit; }
	export GIT_INDEX_FILE=$tmp/merge
	rm -f "$GIT_INDEX_FILE"
	git read-tree -i -m --aggressive "$1" "$3" "$2" && git ls-files -z --unmerged >"$tmp/conflicts" || exit
	{
		while IFS= read -r -d '' entry; do
			printf '0 %040d\t%s\0' 0 "${entry#*$'\t'}"
		done <"$tmp/conflicts"
		while IFS= read -r -d '' entry; do
			path=${entry#*$'\t'}
			read -r mode blob stage <<<"${entry%%$'\t'*}"
			[ "$stage" != 2 ] || printf '%s %s\t%s\0' "$mode" "$(merge_file "$path" || echo "$blob")" "$path"
		done <"$tmp/conflicts"
	} >"$tmp/resolved"
	git update-index -z --index-info <"$tmp/resolved" && git write-tree
)

merge_file() {
	local stage
	for stage in 1 2 3; do git cat-file blob ":$stage:$1" >"$tmp/stage$stage" || return; done
	git merge-file --quiet --ours "$tmp/stage2" "$tmp/stage1" "$tmp/stage3" &&
		git hash-object -w --no-filters "$tmp/stage2"
} 2>/dev/null

# shared_commits prints the newest commits in HEAD that came from elsewhere: where work began, and what was merged in.
shared_commits() {
	[ -n "$head" ] || return 0
	local commits boundary
	commits=$(git rev-list --ignore-missing --boundary "$head" --not $begun refs/parley/head \
		--exclude="origin/$own_branch" --exclude="origin/$own_branch-*" --remotes --) || return
	[ -n "$commits" ] || { echo "$head"; return; }
	boundary=$(sed -n 's/^-//p' <<<"$commits")
	if [[ $boundary == *$'\n'* ]]; then git merge-base --independent $boundary | sort; else echo "$boundary"; fi
}

# new_base prints what the tree would be without the conversation: the shared commits, less any of its own work that
# has been merged into them. That goes by content, since a squash or a rebase keeps no commit.
new_base() {
	local tree=$empty merged=() commit fork action
	for commit in $shared; do
		fork=$empty
		[ ${#merged[@]} = 0 ] || fork=$(git merge-base "$commit" "${merged[@]}") || fork=$empty
		tree=$(merge "$fork" "$commit" "$tree") || return
		merged+=("$commit")
	done
	[ "$shared" != "$begun" ] || { echo "$tree"; return; }
	while read -r commit action; do
		[[ $action =~ ^(commit|cherry-pick|revert|am)(:| \(amend| \(initial) ]] || continue
		fork=$(git rev-parse --quiet --verify "$commit^") || fork=$empty
		tree=$(merge "$commit" "$fork" "$tree") || return
	done < <(git log --walk-reflogs --max-count=$((moves > last_moves ? moves - last_moves : 0)) \
		--no-show-signature --format='%H %gs' HEAD -- 2>/dev/null | head -n 200)
	merge "${last_tree:-$tree}" "${last_base:-$tree}" "$tree"
}

# turn_start prints the tree as the last look left it, with what has come from other people since.
turn_start() {
	local tree=${last_tree:-$base} from to
	if [ -n "$last_tree" ] && [ -e "$git_dir/parley-followed" ]; then
		while read -r from to; do
			tree=$(merge "$from" "$tree" "$to") || return
		done < <(tail -n +$((last_follows + 1)) "$git_dir/parley-followed")
	fi
	merge "${last_base:-$base}" "$tree" "$base"
}

count_lines() { if [ -e "$1" ]; then wc -l <"$1"; else echo 0; fi; }

patch() {
	git -c core.bigFileThreshold="$max_file" diff-tree -r --patch --find-renames -l1000 --no-color --no-ext-diff \
		--no-textconv --src-prefix=a/ --dst-prefix=b/ "$1" "$2"
}

# compare DIR [BEGUN] is for the repository in this folder, and those inside it.
compare() {
	local name begun=$2 tree base before shared moves follows inner
	local last_tree last_base last_moves last_follows last_shared
	name=$(escaped "$1")
	open_repository || return
	export GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_OBJECT_DIRECTORY
	GIT_ALTERNATE_OBJECT_DIRECTORIES=\"$(git rev-parse --git-path objects)\"
	GIT_OBJECT_DIRECTORY=$kept/objects
	list_edits && leave_out_large && tree=$(write_tree) || return

	[ ! -e "$git_dir/parley-start" ] || read -r begun <"$git_dir/parley-start"
	shared=$(shared_commits) || return
	shared=${shared//$'\n'/ }
	moves=$(count_lines "$git_dir/logs/HEAD")
	follows=$(count_lines "$git_dir/parley-followed")
	[ ! -e "$kept/at-$name" ] || read -r last_tree last_base last_moves last_follows last_shared <"$kept/at-$name"
	# The repository may have been replaced, or have dropped the objects.
	if [ -n "$last_tree" ] && ! git diff-tree -r --shortstat "$last_base" "$last_tree" >/dev/null 2>&1; then
		last_tree= last_base= last_moves=0
	fi
	base=$last_base
	[ -n "$base" ] && [ "$shared" = "$last_shared" ] || base=$(new_base) || return
	before=$(turn_start) || return

	echo "parley whole $name"
	patch "$base" "$tree" || return
	echo "parley turn $name"
	patch "$before" "$tree" || return
	echo "$tree $base $moves $follows $shared" >"$tmp/notes/at-$name"

	for inner in "${nested[@]}"; do
		begun=$(git rev-parse --quiet --verify "$base:$inner")
		(cd "./$inner" && compare "$1/$inner" "$begun") || return
	done
}

compare . && cp "$tmp"/notes/at-* "$kept"
