# What the scripts that read a working tree have in common. They run in a sandbox, since a repository's settings can
# name programs.
tmp=$(mktemp -d) || exit
trap 'rm -rf "$tmp"' EXIT
# The first git may be the wrapper that names a commit's authors, which only costs time here.
[[ ${PATH%%:*} != */.bin ]] || PATH=${PATH#*:}
export LC_ALL=C GIT_OPTIONAL_LOCKS=0 GIT_INDEX_FILE=$tmp/index

# A restore changes each file's inode and ctime, for which git would read them all.
git() {
	command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.splitIndex=false -c core.quotePath=true \
		-c core.checkStat=minimal -c core.trustctime=false -c core.safecrlf=false -c diff.suppressBlankEmpty=false "$@"
}

# escaped spells a folder as one line with no slash.
escaped() {
	local name=${1//%/%25}
	name=${name//\//%2F}
	printf %s "${name//$'\n'/%0A}"
}

# open_repository takes up the repository in this folder, with a copy of its index. A folder that has none gets an empty
# one, in which what package managers make is ignored.
open_repository() {
	unset GIT_DIR GIT_WORK_TREE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
	rm -f "$GIT_INDEX_FILE"
	plain=
	if [ ! -e .git ] || ! git_dir=$(GIT_CEILING_DIRECTORIES=${PWD%/*} git rev-parse --absolute-git-dir 2>/dev/null); then
		plain=1 git_dir=$tmp/plain
		git init --quiet --bare --template= "$git_dir" && mkdir -p "$git_dir/info" || return
		printf '%s\n' node_modules/ __pycache__/ .venv/ >"$git_dir/info/exclude"
	fi
	export GIT_DIR=$git_dir GIT_WORK_TREE=$PWD
	[ ! -e "$git_dir/index" ] || cp -p "$git_dir/index" "$GIT_INDEX_FILE" || return
	head=$(git rev-parse --quiet --verify HEAD) || true
}

# list_edits fills the arrays edited, gone and nested, which has the repositories inside this one.
list_edits() {
	local entry path paths=()
	edited=() gone=() nested=()
	# Without git-lfs, a large file cannot be compared with its pointer.
	command -v git-lfs >/dev/null || paths=(':(exclude,attr:filter=lfs)')
	git status --porcelain -z --untracked-files=all --no-renames --ignore-submodules=dirty -- "${paths[@]}" \
		>"$tmp/status" || return
	while IFS= read -r -d '' entry; do
		path=${entry:3}
		if [[ $path == */ ]]; then
			nested+=("${path%/}")
		elif [[ $entry == [!U]D* || ! -e $path && ! -L $path ]]; then
			gone+=("$path")
		elif [[ $entry != ?' '* ]]; then
			edited+=("$path")
		fi
	done <"$tmp/status"
	git ls-files -z --stage | grep -z '^160000' >"$tmp/submodules"
	while IFS= read -r -d '' entry; do
		path=${entry#*$'\t'}
		[ ! -e "$path/.git" ] || nested+=("$path")
	done <"$tmp/submodules"
}

each() { [ $# = 0 ] || printf '%s\0' "$@"; }

# write_tree prints the tree of the index with the files in edited and without those in gone. Its arguments are git's.
write_tree() {
	[ ${#gone[@]} = 0 ] || each "${gone[@]}" | git update-index -z --force-remove --stdin || return
	[ ${#edited[@]} = 0 ] || each "${edited[@]}" | git "$@" update-index -z --add --remove --replace --stdin || return
	git write-tree
}
