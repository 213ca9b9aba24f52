# Builds the Dockerfile with podman, into the folder image. It follows apart.sh, in the machine's network, from which it
# gets Debian's packages and the runtimes. $GO_IMAGE and $BASE_IMAGE are in the test's registry.
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >policy.json
cat >containers.conf <<CONF
[containers]
seccomp_profile = "$debian/usr/share/containers/seccomp.json"
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
conmon_path = ["$debian/usr/bin/conmon"]
runtimes = {runc = ["$debian/usr/sbin/runc"]}
[network]
network_backend = "cni"
network_config_dir = "/run/own/cni"
CONF
export CONTAINERS_CONF=$PWD/containers.conf

# Go comes from this machine, with its modules and all that it has compiled. So do the authorities that it trusts.
podman --storage-driver overlay build --signature-policy policy.json --tls-verify=false --network host --layers=false \
	--build-arg GO_IMAGE --build-arg BASE_IMAGE --build-arg NPM_REGISTRY \
	-v /run/tools/goroot:"$GOROOT":ro -v /run/tools/modules:"$GOMODCACHE":ro -v /run/tools/cache:/gocache:O \
	-v /etc/ssl/certs/ca-certificates.crt:/etc/pki/tls/certs/machine.pem:ro \
	-t oci:/run/own/image /run/tools/source &
wait -n
echo built
wait "$lifeline"
