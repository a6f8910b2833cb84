#!/usr/bin/env bash
# boot.sh DIR API_PORT CNI_DIR: the first process of a Kubernetes cluster made of plain binaries, and its first node.
# launch.ts starts it in private PID, mount and network namespaces, with the host's API socket as descriptor 3.
# It sees cgroups and machine-wide sysctls read-only, keeps its data in DIR, and takes everything with it when it dies.
set -euo pipefail
here=$(dirname "$(realpath "$0")") dir=$1 api_port=$2 cni_dir=$3
. "$here/node.sh"
# The upper half of the pods' addresses is for other nodes.
node_ip=$first_node_ip node_pod_net=10.201.0.0/17 service_net=10.202.0.0/16 api_service_ip=10.202.0.1
export KUBECONFIG=$dir/node.conf HOME=$dir

isolate_network() {
  hostname node
  ip link set lo up
  ip link add eth0 type veth peer name eth0p # A dead end: it only gives the node an address and a route.
  ip addr add $node_ip/24 dev eth0
  ip link set eth0 up
  ip link set eth0p up
  ip route add default dev eth0
  # The reservation keeps clients off the API's port while the server restarts.
  sysctl -qw net.ipv4.ip_forward=1 "net.ipv4.ip_local_reserved_ports=$api_port"
}

# kubeconfig USER: makes a user with every right, and prints its kubeconfig.
kubeconfig() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,$1,$1,system:masters" >>tokens.csv
  cat <<EOF
apiVersion: v1
kind: Config
current-context: hookline-local
clusters:
  - name: hookline-local
    cluster: {server: "https://127.0.0.1:$api_port", certificate-authority-data: "$(base64 -w0 tls.crt)"}
users: [{name: "$1", user: {token: "$token"}}]
contexts: [{name: hookline-local, context: {cluster: hookline-local, user: "$1"}}]
EOF
}

make_credentials() {
  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=kubernetes -keyout tls.key -out tls.crt -addext \
    "subjectAltName=IP:127.0.0.1,IP:$node_ip,IP:$api_service_ip,DNS:kubernetes.default.svc,DNS:kubernetes.default" 2>/dev/null
  kubeconfig admin >admin.conf
  kubeconfig system:local-node >node.conf
}

configure_dns() {
  cat >Corefile <<EOF
cluster.local:53 in-addr.arpa:53 {
  bind $node_ip
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $KUBECONFIG hookline-local
    pods insecure
  }
}
EOF
}

# Starts the API server again whenever it dies, which is all that `restart-api` needs.
supervise_api() {
  touch audit.log # The server would make it readable by root alone.
  while true; do
    kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port "$api_port" --advertise-address $node_ip \
      --service-cluster-ip-range $service_net --tls-cert-file tls.crt --tls-private-key-file tls.key \
      --token-auth-file tokens.csv --client-ca-file tls.crt --authorization-mode RBAC --allow-privileged \
      --service-account-issuer https://kubernetes.default.svc --service-account-key-file tls.crt \
      --service-account-signing-key-file tls.key --kubelet-preferred-address-types InternalIP \
      --kubelet-client-certificate tls.crt --kubelet-client-key tls.key \
      --audit-policy-file audit-policy.yaml --audit-log-path audit.log --audit-log-maxsize 200 --audit-log-maxbackup 1 \
      >>log/kube-apiserver.log 2>&1 &
    echo $! >api.pid
    wait $! || sleep 0.2
  done
}

start_controllers() {
  local client=(--kubeconfig node.conf --leader-elect=false --secure-port 0 --kube-api-qps 500 --kube-api-burst 1000)
  spawn kube-controller-manager "${client[@]}" --service-account-private-key-file tls.key --root-ca-file tls.crt \
    --enable-hostpath-provisioner --pvclaimbinder-sync-period 1s --flex-volume-plugin-dir "$dir/volume-plugins"
  spawn kube-scheduler "${client[@]}"
  spawn coredns -conf Corefile
}

# Nothing grows the built-in provisioner's volumes. They are folders of no fixed size, so saying that they grew is enough.
grow_volumes() {
  local fields='{.metadata.namespace} {.metadata.name} {.spec.storageClassName} {.spec.resources.requests.storage}'
  while sleep 1; do
    kubectl get pvc --all-namespaces --watch -o "jsonpath=$fields {.status.capacity.storage}{'\n'}" |
      while read -r namespace name class wanted has; do
        [ "$class" = standard ] && [ "${has:-$wanted}" != "$wanted" ] || continue
        kubectl patch pvc "$name" -n "$namespace" --subresource status -p "{\"status\":{\"capacity\":{\"storage\":\"$wanted\"}}}"
      done || true
  done
}

main() {
  cd "$dir"
  isolate_network
  isolate_mounts
  spawn node "$here/forward.ts" "$api_port"
  exec 3<&-
  node "$here/open-volumes.ts" /tmp/hostpath_pv &
  make_credentials
  configure_dns
  cp "$here/audit-policy.yaml" .
  # The data never outlives a boot of the machine, so it need not reach the disk.
  spawn etcd --data-dir etcd --unsafe-no-fsync \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  start_runtime
  supervise_api &
  until_ok kubectl get --raw /readyz
  start_controllers
  start_kubelet
  kubectl create clusterrolebinding kubelet-api --clusterrole system:kubelet-api-admin --user kubernetes
  kubectl apply -f - <<EOF
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: kubernetes.io/host-path, allowVolumeExpansion: true,
 metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}
EOF
  spawn grow_volumes
  until_ok kubectl wait node/node --for condition=Ready --timeout 5s
  until_ok kubectl get configmap kube-root-ca.crt
  until_ok kubectl get serviceaccount default
  touch ready
  wait
}

main
