# debian.sh PACKAGE... writes the tar archive of a Debian root in which apt works. It has this machine's copy of the
# essential packages, apt, the named packages and all that those depend on, so it needs no registry and no mirror.
set -euo pipefail
umask 022

closure='
$1 == "installed" {
	needs[$2] = $4 "," $5
	if ($3 == "yes") wanted = wanted " " $2
	for (i = split($6, provided, ", "); i > 0; i--) { sub(/ .*/, "", provided[i]); provider[provided[i]] = $2 }
}
function take(name, count, choices, all, i, j) {
	if (name in taken) return
	taken[name]
	print name
	for (i = split(needs[name], all, ","); i > 0; i--) {
		count = split(all[i], choices, "|")
		for (j = 1; j <= count; j++) {
			sub(/^ +/, "", choices[j]); sub(/[ :].*/, "", choices[j])
			if (choices[j] in needs) { take(choices[j]); break }
			if (choices[j] in provider) { take(provider[choices[j]]); break }
		}
	}
}
END { for (n = split(wanted, names, " "); n > 0; n--) take(names[n]) }'
fields='${db:Status-Status}\t${Package}\t${Essential}\t${Pre-Depends}\t${Depends}\t${Provides}\n'
packages=$(dpkg-query -W -f "$fields" | awk -F '\t' -v wanted="apt passwd mawk $*" "$closure")

# These are what the packages' scripts would have made. The machine's accounts stay out.
made=$(mktemp -d)
trap 'rm -rf "$made"' EXIT
cd "$made"
mkdir -p etc/apt/{apt.conf.d,sources.list.d} etc/dpkg/dpkg.cfg.d usr/bin var/lib/dpkg
dpkg-query -s $packages >var/lib/dpkg/status
cp /usr/share/base-passwd/passwd.master etc/passwd
cp /usr/share/base-passwd/group.master etc/group
ln -s mawk usr/bin/awk
. /etc/os-release
apt-get indextargets --no-release-info --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' |
	grep -E " $VERSION_CODENAME(-[a-z]+)? main$" | sort -u >etc/apt/sources.list
# Debian's slim image has such settings too.
printf '%s\n' force-unsafe-io 'path-exclude /usr/share/'{doc,man,info,locale}'/*' >etc/dpkg/dpkg.cfg.d/slim
echo 'Acquire::Languages "none";' >etc/apt/apt.conf.d/slim

{
	dpkg-query -L $packages | grep '^/' | grep -Ev '^/usr/share/(doc|man|info|locale)/.|/gconv/.' |
		sed -E 's,^/(bin|sbin|lib|lib64)/,/usr/\1/,'
	printf '%s\n' /usr/lib64 /var/lib/dpkg/info/format /etc/pam.d/common-*
	for package in $(dpkg-query -W -f '${binary:Package} ' $packages); do printf '%s\n' "/var/lib/dpkg/info/$package".*; done
} | cut -c2- | sort -u | while read -r path; do
	if [ ! -f "$path" ] && [ -e "/$path" -o -L "/$path" ]; then echo "$path"; fi
done | tar -c -C / --no-recursion -T - -C "$made" $(find * ! -type d)
