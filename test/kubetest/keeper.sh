# keeper.sh FOLDER SCRIPT runs a script in namespaces and cgroups of its own, for as long as standard input stays open.
# The kernel closes that pipe when the test process ends, even by SIGKILL. The keeper then removes the cgroups and the
# folder. The mounts and the processes go with the namespaces.
set -eu
dir=$1 script=$2
cgroups=()

cleanUp() {
	set +e
	for cgroup in "${cgroups[@]}"; do
		# A cgroup is busy until the kernel has finished with its last process.
		for _ in {1..600}; do
			[ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -delete 2>/dev/null && break
			sleep 0.1
		done
	done
	rm -rf --one-file-system "$dir"
}
trap cleanUp EXIT
trap : PIPE HUP INT TERM

# Each cgroup is a child of the caller's, so the caller's limits hold.
while IFS=: read -r _ controllers own; do
	hierarchy=${controllers#name=}
	parent=/sys/fs/cgroup/${hierarchy:-unified}$own
	[ -d "$parent" ] || continue
	cgroup=$parent/${dir##*/}
	cgroups+=("$cgroup")
	mkdir "$cgroup"
	if [ "$controllers" = cpuset ]; then
		cat "$parent/cpuset.cpus" >"$cgroup/cpuset.cpus"
		cat "$parent/cpuset.mems" >"$cgroup/cpuset.mems"
	fi
	# On a busy machine, all the node's programs together would otherwise get the share of one process.
	if [ -e "$cgroup/cpu.shares" ]; then echo 8192 >"$cgroup/cpu.shares"; fi
done </proc/self/cgroup

(
	for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
	exec unshare --mount --uts --ipc --cgroup --pid --kill-child --mount-proc bash -c "$script" kubetest "$dir"
)
