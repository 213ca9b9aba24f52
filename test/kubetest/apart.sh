# The first process of the keeper's namespaces begins with this. It leaves only the keeper's folder writable, as /run/own.
# $TOOLS lists the folders that come into /run/tools, by the name that they have there.
set -eu
dir=$1
umask 022

mount -t tmpfs -o mode=755 tmpfs /run
mount --mkdir --bind "$dir" /run/own
while IFS== read -r name folder; do
	mount --mkdir --bind -o ro "$folder" "/run/tools/$name"
done <<<"$TOOLS"
cd /run/own
for folder in /tmp /var/tmp /var/lib /var/log /opt /dev/shm; do
	mkdir -p "covers$folder"
	mount --bind "covers$folder" "$folder"
done
mount -o remount,bind,ro /

umount --lazy /sys
mount -t sysfs sysfs /sys
mount -o remount,bind,ro /sys
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
while IFS=: read -r _ controllers _; do
	case $controllers in
	'') mount --mkdir -t cgroup2 cgroup2 /sys/fs/cgroup/unified ;;
	name=*) mount --mkdir -t cgroup -o "none,$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}" ;;
	*) mount --mkdir -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers" ;;
	esac
done </proc/self/cgroup
mount --bind -o ro /proc/sys /proc/sys

# Debian's programs are unpacked, and not installed.
debian=/run/tools/debian
export PATH=/run/own/bin:/run/tools/kubernetes/bin:/run/tools/enforcer:$debian/usr/bin:$debian/usr/sbin:$debian/sbin:$PATH
LD_LIBRARY_PATH=$(printf '%s:' "$debian"{/usr,}/lib/*-linux-gnu)
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH%:} HOME=/run/own

# The script ends when any of its jobs does, and the kernel then ends the other processes.
cat <&0 >/dev/null &
lifeline=$!
