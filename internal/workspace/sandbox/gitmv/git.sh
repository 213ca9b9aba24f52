#!/bin/bash -p
# Runs the real git. The folders that `git mv` names are first copied out of the workspace's shared base, since the
# kernel cannot rename them there. -p keeps the caller's functions and options out of this script.

# find_git looks after this script's place on PATH, so that two wrappers never call each other.
find_git() {
	local rest=${PATH##*"${0%/*}":}: folder
	while [[ $rest ]]; do
		folder=${rest%%:*}
		rest=${rest#*:}
		_git=${folder:-.}/git
		[[ -f $_git && -x $_git && ! $_git -ef $0 ]] && return
	done
	echo "git: command not found" >&2
	exit 127
}

# in_base succeeds if the base has a part of a folder. Once such a folder is touched, the overlay counts one link to it.
in_base() { touch -c -r "$1" "$1" && [[ $(stat -c %h "$1") == 1 ]]; }

erase() { find "$1" -type d ! -perm -u=rwx -exec chmod u+rwx {} \; && rm -rf "$1"; }

# copy_up replaces a folder with a copy. The folder is removed only when the copy beside it is whole.
copy_up() (
	cd / || exit
	beside=$(mktemp -d "${1%/*}/.git-mv.XXXXXX") || exit
	trap 'erase "$beside"' EXIT
	cp -a "$1" "$beside/whole" || exit
	trap '' HUP INT QUIT TERM
	trap - EXIT
	if ! { erase "$1" && mv -T "$beside/whole" "$1"; }; then
		echo "git mv: all that was in $1 is in $beside/whole" >&2
		exit 1
	fi
	rmdir "$beside"
)

# prepare takes git's arguments, and fails only if a folder could not be copied.
prepare() (
	options=() folders=() names=()
	while [[ $1 == -* ]]; do
		case $1 in
		-C | -c | --git-dir | --work-tree | --namespace | --config-env | --attr-source)
			[[ $1 == -C && $2 ]] && folders+=("$2")
			options+=("$1")
			shift
			;;
		esac
		options+=("$1")
		shift
	done
	[[ $1 == mv ]] || exit 0
	shift
	# What git would refuse is not worth a copy.
	"$_git" "${options[@]}" mv --dry-run "$@" &>/dev/null || exit 0

	while (($#)); do
		case $1 in
		--) names+=("${@:2}") && break ;;
		--d* | -n* | -[!-]*n*) exit 0 ;;
		-*) ;;
		*) names+=("$1") ;;
		esac
		shift
	done
	for folder in "${folders[@]}"; do
		cd -P -- "$folder" || exit 0
	done
	here=$(pwd -P)
	# The last name is the destination.
	for name in "${names[@]:0:${#names[@]}-1}"; do
		[[ $name == /* ]] || name=$here/$name
		[[ -d $name && ! -L ${name%/} ]] || continue
		cd -P "$name" || continue
		if in_base "$PWD"; then
			copy_up "$PWD" || exit
		fi
	done
)

find_git
if [[ " $* " == *" mv "* ]]; then
	_here=$(pwd -P)
	prepare "$@" || exit 128
	# The working folder may be one that was replaced.
	[[ . -ef $_here ]] || cd "$_here" || exit 128
fi
exec "$_git" "$@"
