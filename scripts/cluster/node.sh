# What every node of the cluster is made of. boot.sh and worker.sh source it.
# They set dir, cni_dir, node_ip and node_pod_net, and call its functions in dir, where node.conf is the node's kubeconfig.
first_node_ip=10.200.0.1 pod_net=10.201.0.0/16
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
umask 022
# Every server here is written in Go. On a small machine CPU time runs out before memory, so they collect garbage less.
export GOGC=400 GOMEMLIMIT=1500MiB

spawn() { "$@" >"log/$1.log" 2>&1 & }

until_ok() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $deadline ] || { echo "timed out waiting for: $*" >&2; return 1; }
    sleep 0.2
  done
}

isolate_mounts() {
  local path setting
  for path in /proc/sys/kernel /proc/sys/vm; do mount --bind -o ro $path $path; done
  mount -t tmpfs tmpfs /run
  # The kubelet insists on these values. It is shown files that hold them, and the machine keeps its own.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    path=$(mktemp -p /run)
    echo "${setting#*=}" >"$path"
    mount --bind "$path" "/proc/sys/${setting%=*}"
  done
  # crun refuses to run where it sees both versions of cgroups, though it is to use neither.
  if mountpoint -q /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi
  awk '$2 ~ "^/sys/fs/cgroup" { print $2 }' /proc/mounts | while read -r path; do mount -o remount,bind,ro "$path"; done
  # Paths that are built into the kubelet, the CNI library and the volume provisioner.
  for path in /var/log /var/lib/kubelet /var/lib/cni /tmp/hostpath_pv; do
    mkdir -p $path "root$path"
    mount --bind "root$path" $path
  done
  mount --make-rshared /
}

start_runtime() {
  # crun starts a container for a fraction of runc's CPU time. With no cgroups, CPU and memory limits are not enforced.
  printf '#!/bin/sh\nexec crun --cgroup-manager=disabled "$@"\n' >oci-runtime
  chmod +x oci-runtime
  cat >containerd.toml <<EOF
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = { bin_dir = "$cni_dir", conf_dir = "$dir/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "$dir/oci-runtime" }
EOF
  mkdir -p cni
  cat >cni/10-pods.conflist <<EOF
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$node_pod_net"}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}
EOF
  cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupsPerQOS: false
# Without cgroups, the kubelet panics when it sets out to resize a pod.
featureGates: {InPlacePodVerticalScaling: false}
enforceNodeAllocatable: []
failSwapOn: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
maxPods: 250
kubeAPIQPS: 500
kubeAPIBurst: 1000
clusterDNS: [$first_node_ip]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: $dir/volume-plugins
authentication: {anonymous: {enabled: false}, webhook: {enabled: true}}
authorization: {mode: Webhook}
EOF
  spawn containerd --config containerd.toml
}

start_kubelet() {
  until_ok ctr version
  spawn kubelet --kubeconfig node.conf --config kubelet.yaml --node-ip "$node_ip" --client-ca-file tls.crt
  spawn kube-proxy --kubeconfig node.conf --cluster-cidr $pod_net --conntrack-max-per-core 0
}
