# Packs each repository's commits and uncommitted work into the home folder, and prints what a clone needs to know.
# It runs on a copy of the working tree.
packs=$HOME/$1
rm -rf "$packs" && mkdir -p "$packs" || exit

export_repository() {
	local name tree inner
	name=$(escaped "$1")
	open_repository && list_edits || return
	# A large file that was never committed is in no store from which its pointer could be filled in.
	tree=$(write_tree -c filter.lfs.process= -c filter.lfs.clean= -c filter.lfs.required=false) || return
	printf '%s\n' $head "$tree" | git pack-objects --quiet --revs --delta-base-offset --stdout \
		>"$packs/$name.pack" || return
	echo "dir $name"
	echo "tree $tree"
	if [ -z "$plain" ]; then
		echo "head $head"
		echo "branch $(git symbolic-ref --quiet --short HEAD)"
		echo "origin $(git config remote.origin.url | head -n 1)"
		[ ! -e "$git_dir/shallow" ] || sed 's/^/shallow /' "$git_dir/shallow"
	fi
	for inner in "${nested[@]}"; do
		(cd "./$inner" && export_repository "$1/$inner") || return
	done
}

export_repository .
