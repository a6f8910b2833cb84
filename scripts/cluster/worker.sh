#!/usr/bin/env bash
# worker.sh DIR CNI_DIR NAME ADDRESS GATEWAY POD_NET: the first process of a further node, whose DIR is in the cluster's.
# workers.ts starts it in namespaces of its own, within the cluster's PID namespace, and then plugs in its eth0.
set -euo pipefail
here=$(dirname "$(realpath "$0")") dir=$1 cni_dir=$2 name=$3 node_ip=$4 gateway=$5 node_pod_net=$6
. "$here/node.sh"
export KUBECONFIG=$dir/node.conf HOME=$dir

cd "$dir"
hostname "$name"
ip link set lo up
until_ok ip link show eth0
ip addr add "$node_ip/24" dev eth0
ip link set eth0 up
ip route add default via "$gateway"
sysctl -qw net.ipv4.ip_forward=1

isolate_mounts
# Every node sees the first node's volumes, as with network storage.
mount --bind ../root/tmp/hostpath_pv /tmp/hostpath_pv

cp ../tls.crt .
sed "s|https://127.0.0.1:|https://$first_node_ip:|" ../node.conf >node.conf
start_runtime
start_kubelet
until_ok kubectl wait "node/$name" --for condition=Ready --timeout 5s
touch ready
wait
