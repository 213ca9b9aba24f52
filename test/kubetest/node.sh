# A Kubernetes node with its control plane. It follows apart.sh, in a network of its own that has no way out.
# $NODE_IP is its address, $PAUSE the image that holds a Pod's namespaces, and $UNENFORCED the enforcer's blind spot.
hostname node
services=10.96.0.0/24 pods=${NODE_IP%.*}.0/24 pem=/run/own/key.pem kubeconfig=/run/own/node.kubeconfig

# Only the settings under net are this node's own. The kubelet insists on some others, so it is shown what it wants.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	shown=$(mktemp)
	echo "${setting#*=}" >"$shown"
	mount --bind "$shown" "/proc/sys/${setting%=*}"
done
mount --make-rshared /

ip link set lo up
# A bridge without an address of its own takes one from its ports, which come and go.
ip link add pods address 02:00:00:00:00:01 up type bridge
ip address add "$NODE_IP/24" dev pods
ip route add "$services" dev pods
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

# The enforcer saves and restores a whole table, which would undo what kube-proxy wrote meanwhile. So each has its own
# kind of tables.
mkdir bin nft cni log
for program in ip{,6}tables{,-save,-restore}; do
	ln -s "$debian/usr/sbin/xtables-legacy-multi" "bin/$program"
	ln -s "$debian/usr/sbin/xtables-nft-multi" "nft/$program"
done
XTABLES_LIBDIR=$(echo "$debian"/usr/lib/*/xtables)
export XTABLES_LIBDIR

cat >cni/pods.conflist <<CONF
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
	"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "hairpinMode": true,
	"ipam": {"type": "host-local", "subnet": "$pods", "gateway": "$NODE_IP"}
}]}
CONF
cat >containerd.toml <<CONF
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "$debian/usr/lib/cni", conf_dir = "/run/own/cni"}
CONF
cat >kubelet.yaml <<CONF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $pem}}
tlsCertFile: $pem
tlsPrivateKeyFile: $pem
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
serializeImagePulls: false
registryPullQPS: 0
volumeStatsAggPeriod: 5s
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 10Mi}
volumePluginDir: /run/own/volume-plugins
crashLoopBackOff: {maxContainerRestartPeriod: 2s}
featureGates: {KubeletCrashLoopBackOffMax: true}
CONF

declare -A programs
start() {
	"$@" >"log/$1" 2>&1 &
	programs[$1]=$!
}

fail() {
	echo "$1"
	tail -n 12 log/*
	exit 1
}

# checkJobs ends the script if the test or one of the programs has ended.
checkJobs() {
	kill -0 "$lifeline" 2>/dev/null || exit 0
	for program in "${!programs[@]}"; do
		kill -0 "${programs[$program]}" 2>/dev/null || fail "$program has ended."
	done
}

# await COMMAND... runs a command until it succeeds.
await() {
	until "$@" >/dev/null 2>&1; do
		checkJobs
		[ "$SECONDS" -lt 300 ] || fail "Gave up waiting for: $*"
		sleep 0.2
	done
}

api() { curl -fs --max-time 30 --cacert $pem --cert $pem "https://127.0.0.1:6443$1"; }
nodeIsReady() { api /api/v1/nodes/node | grep -q '"KubeletReady"'; }
servicesWork() { nft/iptables -t nat -S | grep -q default/kubernetes; }

start containerd --config containerd.toml
start etcd --data-dir /run/etcd --unsafe-no-fsync --heartbeat-interval 10 --election-timeout 100
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" \
	--service-cluster-ip-range "$services" --tls-cert-file $pem --tls-private-key-file $pem --client-ca-file $pem \
	--service-account-issuer https://kubernetes.default.svc --service-account-key-file $pem \
	--service-account-signing-key-file $pem --kubelet-client-certificate $pem --kubelet-client-key $pem \
	--kubelet-preferred-address-types InternalIP --authorization-mode RBAC \
	--disable-admission-plugins TaintNodesByCondition
await api /readyz

# Without the lifecycle controller, a node that is starved of CPU keeps its Pods.
start kube-controller-manager --kubeconfig $kubeconfig --leader-elect=false --secure-port 0 \
	--service-account-private-key-file $pem --root-ca-file /run/own/ca.pem --flex-volume-plugin-dir /run/own/volume-plugins \
	--controllers '*,-node-lifecycle-controller' --kube-api-qps 200 --kube-api-burst 400
start kube-scheduler --kubeconfig $kubeconfig --leader-elect=false --secure-port 0
start kubelet --kubeconfig $kubeconfig --config kubelet.yaml --node-ip "$NODE_IP"
kubectl --kubeconfig $kubeconfig create namespace "$UNENFORCED" >/dev/null
await api /api/v1/nodes/node

# The zeros leave the kernel's connection tracking as it is.
PATH=$PWD/nft:$PATH start kube-proxy --kubeconfig $kubeconfig --cluster-cidr "$pods" --oom-score-adj 0 \
	--conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0 \
	--iptables-min-sync-period 0
start enforcer $kubeconfig "$services" "$UNENFORCED"
await grep -q enforcing log/enforcer
await servicesWork
await nodeIsReady

echo ready
wait -n || true
checkJobs
