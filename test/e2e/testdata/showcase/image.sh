#!/bin/bash
# Writes the tar archive of a small Debian root to stdout. It has the files of some of this machine's packages and the
# libraries that those load, so it needs no registry and no mirror.
set -euo pipefail

postgres=$(dpkg-query -W -f '${db:Status-Abbrev}${Package}\n' 'postgresql-[0-9]*' 'postgresql-client-[0-9]*' |
	sed -n 's/^ii //p')
packages="libc6 bash dash coreutils findutils grep sed git git-lfs nodejs $postgres tzdata
	chromium chromium-common libnss3 fontconfig-config fonts-dejavu-core"
# npm updates itself, so its package's list may be out of date.
npm=$(realpath "$(dirname "$(realpath /usr/bin/npm)")/..")

inUsr() { sed -E 's,^/(bin|sbin|lib|lib64)/,/usr/\1/,'; }
present() { while read -r path; do if [ -f "$path" ] || [ -L "$path" ]; then echo "$path"; fi; done; }

others="/usr/bin/npm $npm /usr/share/nodejs /usr/bin/findmnt /usr/bin/locale /usr/lib/locale/C.utf8"
files=$({ dpkg-query -L $packages; find $others 2>/dev/null || true; } | grep '^/' |
	grep -Ev '^/usr/(include|share/(doc|man|info|locale|icons))/|/(bitcode|gconv)/|llvmjit|libVkLayer' | inUsr | present)
libraries=$(grep -E '^/usr/bin/|/postgresql/.*/bin/|/git-remote-http$|^/usr/lib/chromium/|\.so$' <<<"$files" |
	{ xargs -d '\n' ldd 2>/dev/null || true; } | grep -Po '/\S+(?= \(0x)' | inUsr | sort -u)

printf '%s\n' /bin /lib /lib64 "$files" "$libraries" "$(realpath $libraries)" | present | cut -c2- | sort -u |
	tar -c -C / --no-recursion --owner 0 --group 0 -T -
