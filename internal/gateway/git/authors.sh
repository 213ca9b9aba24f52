#!/bin/bash -p
# Runs the real git. Before a command that makes commits, it asks the gateway whose they are. -p keeps the caller's
# functions and options out of this script. Its names begin with _, since an exported one would reach git's hooks.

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

# ask_gateway prints the lines of the answer. It prints nothing for a repository that the gateway does not serve.
ask_gateway() {
	local url header status line
	url=$("$_git" "${_options[@]}" ls-remote --get-url) || return
	header=$("$_git" config --get-urlmatch http.extraHeader "$url")
	[[ $header == Parley-Token:* && $url =~ ^http://([^/]+):([0-9]+)(/.*)$ ]] || return
	exec 3<>"/dev/tcp/${BASH_REMATCH[1]}/${BASH_REMATCH[2]}" || return
	printf 'GET %s/parley-authors HTTP/1.0\r\n%s\r\n\r\n' "${BASH_REMATCH[3]}" "$header" >&3
	read -r _ status _ <&3
	[[ $status == 200 ]] || return
	while read -r line && [[ $line != $'\r' ]]; do :; done <&3
	while IFS= read -r line; do printf '%s\n' "$line"; done <&3
} 2>/dev/null </dev/null

# has_message takes a commit's arguments. Git would take a trailer alone for a message.
has_message() {
	local argument
	for argument; do
		case $argument in
		--) break ;;
		--me* | --fil* | --am* | --reu* | --ree* | --fix* | --sq* | --no-e*) return 0 ;;
		--*) ;;
		-*[mFCc]*) return 0 ;;
		esac
	done
	return 1
}

find_git
_options=()
while [[ $1 == -* ]]; do
	case $1 in
	-C | -c | --git-dir | --work-tree | --namespace | --config-env | --attr-source)
		_options+=("$1")
		shift
		(($#)) || break
		;;
	esac
	_options+=("$1")
	shift
done

_settings=()
case $1 in
commit | commit-tree | merge | pull | rebase | cherry-pick | revert | am | tag | subtree)
	mapfile -t _answer <<<"$(ask_gateway)"
	for _line in "${_answer[@]}"; do
		_value=${_line#* }
		case $_line in
		"name "*) _settings+=(-c "user.name=$_value") ;;
		"email "*) _settings+=(-c "user.email=$_value") ;;
		"note "*) echo "$_value" >&2 ;;
		"co-author "*)
			[[ $1 == commit ]] && has_message "$@" || continue
			# The oldest git that can use the gateway has no --trailer.
			[[ $("$_git" version) == "git version 2.31."* ]] && continue
			_settings+=(-c trailer.Co-authored-by.ifExists=addIfDifferent)
			set -- commit --trailer "Co-authored-by: $_value" "${@:2}"
			;;
		esac
	done
	;;
esac
exec "$_git" "${_settings[@]}" "${_options[@]}" "$@"
