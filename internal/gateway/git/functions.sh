# What the scripts that make and move a checkout have in common. Each function runs at the top of a checkout.

# Large files are left to fill_in, where one that is missing does not stop the rest.
export GIT_LFS_SKIP_SMUDGE=1

git() { command git -c core.hooksPath=/dev/null "$@"; }

# The gateway may answer this git with only a branch's newest commit.
git_for_tip() { GIT_HTTP_USER_AGENT=$tip_agent git "$@"; }

# start_mark has the commit at which the conversation began, against which its changes are shown.
start_mark=.git/parley-start
tip_only_mark=.git/parley-tip-only
side_repository=.git/parley-history

is_tip_only() { [ -e "$tip_only_mark" ]; }

# fetch_tip BRANCH COMMIT fetches a newer tip for a checkout that has no history.
fetch_tip() {
	local fetch=(fetch --quiet --depth=1 --no-tags --no-auto-gc --no-recurse-submodules origin "$2")
	# If the branch has moved again, only the whole history has the commit.
	git rev-parse --quiet --verify "$2^{commit}" >/dev/null ||
		git_for_tip "${fetch[@]}" 2>/dev/null ||
		git "${fetch[@]}" || return
	git update-ref -- "refs/remotes/origin/$1" "$2"
}

# complete_history downloads into a repository on the side, so that it holds no lock that the agent's git needs.
complete_history() (
	is_tip_only || exit 0
	side=$PWD/$side_repository
	rm -rf "$side"
	trap 'rm -rf "$side"' EXIT
	# An earlier run may have been killed while it made refs.
	find .git/refs -name '*.lock' -mmin +1 -delete 2>/dev/null
	ends=$(cat .git/shallow 2>/dev/null)
	git init --quiet --bare --template= "$side" || exit
	echo "$PWD/.git/objects" >"$side/objects/info/alternates"
	[ -z "$ends" ] || echo "$ends" >"$side/shallow"
	git -C "$side" -c fetch.unpackLimit=1 fetch --quiet --no-auto-gc ${ends:+--unshallow} \
		-- "$(git config remote.origin.url)" '+refs/heads/*:refs/remotes/origin/*' '+refs/tags/*:refs/tags/*' || exit

	# Git finds a pack by its index, so the index comes last.
	mkdir -p .git/objects/pack
	for file in "$side"/objects/pack/*.pack "$side"/objects/pack/*.idx; do
		[ -e "$file" ] || continue
		mv -f "$file" .git/objects/pack || exit
	done
	# If the agent has changed where the history ends, that stands.
	if [ "$(cat .git/shallow 2>/dev/null)" = "$ends" ]; then
		if [ -e "$side/shallow" ]; then cp "$side/shallow" .git/shallow; else rm -f .git/shallow; fi || exit
	fi
	# No ref moves under the agent. Only those that are missing are made.
	git for-each-ref --format='create %(refname) ' >"$side/known" || exit
	git -C "$side" for-each-ref --format='create %(refname) %(objectname)' | grep -vFf "$side/known" |
		git update-ref --stdin || exit
	git remote set-head origin --auto >/dev/null 2>&1
	rm -f "$tip_only_mark"
)

# fill_in [FROM] brings the submodules and the large files to what is checked out. FROM is the commit that was
# checked out before. It names what it cannot get, and does not fail.
fill_in() {
	fill_large_files ""
	fill_submodules "" "$1"
	return 0
} </dev/null

# fill_large_files PREFIX. The prefix is the checkout's path from the outermost one.
fill_large_files() {
	git grep --quiet --cached -e filter=lfs -- .gitattributes '*/.gitattributes' || return
	if ! command -v git-lfs >/dev/null; then
		echo "git-lfs is not in the sandbox, so the large files${1:+ in $1} are only pointers. Add git-lfs to packages."
		return
	fi
	# This installs the hook that uploads large files on a push.
	command git lfs update >/dev/null 2>&1
	local said
	said=$(git lfs pull 2>&1) || echo "Some large files${1:+ in $1} are only pointers: $(first_lines "$said")"
}

first_lines() { echo "$1" | head -n 3 | tr '\n' ' '; }

# fill_submodules PREFIX FROM
fill_submodules() {
	local prefix=$1 from=$2 entry name path
	[ -z "$from" ] || remove_submodules "$from"
	[ -f .gitmodules ] || return
	git config --null --file .gitmodules --get-regexp '^submodule\..*\.path$' | while IFS= read -r -d '' entry; do
		name=${entry%%.path$'\n'*} path=${entry#*$'\n'}
		fill_submodule "$prefix" "$from" "${name#submodule.}" "$path" </dev/null
	done
}

# fill_submodule PREFIX FROM NAME PATH
fill_submodule() {
	local prefix=$1 from=$2 name=$3 path=$4 mode wanted at said
	read -r mode _ wanted _ <<<"$(git --literal-pathspecs ls-tree HEAD -- "$path" 2>/dev/null)"
	[ "$mode" = 160000 ] && [ "$(git config --file .gitmodules "submodule.$name.update")" != none ] || return
	at=$(submodule_commit "$path")
	[ "$at" != "$wanted" ] || return
	if [ -n "$at" ] && [ "$at" != "$(git rev-parse --quiet --verify "$from:$path")" ]; then
		echo "The submodule $prefix$path stays where it is, since it has been moved here."
		return
	fi
	if ! said=$(update_submodule "$name" "$path" 2>&1); then
		echo "The submodule $prefix$path is not filled in: $(first_lines "$said")"
		# A clone that lacks the commit would look like the agent's change.
		[ -n "$at" ] || [ ! -f "$path/.git" ] || git --literal-pathspecs submodule --quiet deinit --force -- "$path"
		return
	fi
	(cd "./$path" && { fill_large_files "$prefix$path/"; fill_submodules "$prefix$path/" "$at"; })
}

submodule_commit() { [ -e "$1/.git" ] && git -C "./$1" rev-parse --quiet --verify HEAD; }

# update_submodule NAME PATH. The sandbox has no SSH, so an address that the gateway does not serve is tried as HTTPS.
update_submodule() (
	export GIT_ALLOW_PROTOCOL=http:https GIT_LITERAL_PATHSPECS=1
	name=$1 path=$2
	update() { git submodule --quiet update --checkout -- "$path"; }
	git submodule --quiet init -- "$path" && git submodule --quiet sync -- "$path" || exit
	url=$(git config "submodule.$name.url")
	https=$(as_https "$url")
	if [[ $url == http* ]]; then
		update && exit
		! is_served "$url" && is_served "$https" || exit
	elif is_served "$url"; then
		update && exit
	fi
	git config "submodule.$name.url" "$https"
	[ ! -e "$path/.git" ] || git -C "./$path" config remote.origin.url "$https"
	update
)

is_served() { [ "$(git ls-remote --get-url -- "$1")" != "$1" ]; }

# as_https leaves out an address's user and port.
as_https() {
	local with_scheme='^[a-z+]+://([^@/]*@)?([^:/]+)(:[0-9]*)?/(.*)$' scp='^([^@/]*@)?([^:/]+):/?([^/].*)$'
	if [[ $1 =~ $with_scheme ]]; then
		echo "https://${BASH_REMATCH[2]}/${BASH_REMATCH[4]}"
	elif [[ $1 =~ $scp ]]; then
		echo "https://${BASH_REMATCH[2]}/${BASH_REMATCH[3]}"
	else
		echo "$1"
	fi
}

# remove_submodules FROM removes those that FROM had and HEAD has not, unless they have changes. Git leaves them.
remove_submodules() {
	local mode was path
	git diff-tree -r -z --diff-filter=D "$1" HEAD | while read -r -d '' mode _ was _ && IFS= read -r -d '' path; do
		[ "$mode" = :160000 ] && [ -f "$path/.git" ] && [ "$(submodule_commit "$path")" = "$was" ] || continue
		[ -n "$(git -C "./$path" status --porcelain 2>&1)" ] || rm -rf "./$path"
	done
}

