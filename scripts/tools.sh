#!/usr/bin/env bash
# tools.sh NAME [ARCH]: prints the folder whose bin/ holds that tool at its pinned version, installing it into the cache
# first if need be. Node and Pebble can be had for another architecture. Only `system` changes the machine itself.
set -euo pipefail
source "$(dirname "$0")/download.sh"

argocd=3.4.3
node=24.16.0 kubernetes=1.34.3 helm=4.2.0 etcd=3.4.16 coredns=1.8.4 buildah=1.43.0 kind=0.31.0 pebble=1.28.0
oras=1.2.3 syft=1.44.0
seaweedfs=4.18
# The cluster of that name runs the oldest versions that the manual allows.
if [ "${HOOKLINE_CLUSTER_NAME-}" = oldest ]; then kubernetes=1.30.3 helm=3.19.0; fi

cache=${XDG_CACHE_HOME:-$HOME/.cache}/hookline/tools
conda=$(command -v micromamba || command -v mamba || command -v conda || true)

fail() { echo "$*" >&2; exit 1; }

[ "$(uname -s)" = Linux ] || fail "cannot install $1: the set-up scripts need Linux; use a Linux virtual machine"
case $(uname -m) in
  x86_64) arch=amd64 ;;
  aarch64) arch=arm64 ;;
  *) fail "cannot install $1: only x86_64 and aarch64 are supported" ;;
esac
foreign=
if [[ $1 =~ ^(node|pebble)$ && ${2:-$arch} != "$arch" ]]; then arch=$2 foreign=$2-; fi
case $arch in
  amd64) node_arch=x64 conda_platform=linux-64 ;;
  arm64) node_arch=arm64 conda_platform=linux-aarch64 ;;
  *) fail "cannot install $1 for $arch: only amd64 and arm64 are supported" ;;
esac

# provide FOLDER INSTALLER. A conda prefix cannot be moved, so a marker, not a rename, tells that it is whole.
provide() {
  local dir=$cache/$1
  if [ ! -e "$dir/.complete" ]; then
    mkdir -p "$cache"
    exec 9>"$dir.lock"
    flock 9
    if [ ! -e "$dir/.complete" ]; then
      echo "Installing $1 into $cache" >&2
      rm -rf "$dir"
      "$2" "$dir" >&2
      touch "$dir/.complete"
    fi
  fi
  echo "$dir"
}

from_conda() {
  CONDA_SUBDIR=$conda_platform "$conda" create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >/dev/null ||
    fail "cannot install ${*:2} for $conda_platform: conda-forge, or your mirror of it, did not give it"
}

install_node() {
  if [ -n "$conda" ]; then from_conda "$1" "nodejs=$node"; return; fi
  local release=https://nodejs.org/dist/v$node
  download_archive "$release/node-v$node-linux-$node_arch.tar.gz" "$release/SHASUMS256.txt" "$1" --strip-components 1
}

download_kubernetes() {
  local dir=$1 name url
  shift
  for name; do
    url=https://dl.k8s.io/release/v$kubernetes/bin/linux/$arch/$name
    download_program "$url" "$url.sha256" "$dir/bin/$name"
  done
}

install_clients() {
  if [ -n "$conda" ]; then from_conda "$1" "kubernetes-client=$kubernetes" "kubernetes-helm=$helm"; return; fi
  download_kubernetes "$1" kubectl
  local url=https://get.helm.sh/helm-v$helm-linux-$arch.tar.gz
  download_archive "$url" "$url.sha256sum" "$1/bin" --strip-components 1 "linux-$arch/helm"
}

install_servers() {
  if [ -n "$conda" ]; then
    from_conda "$1" "kubernetes-server=$kubernetes" "kubernetes-node=$kubernetes" "etcd=$etcd" "coredns=$coredns"
    return
  fi
  download_kubernetes "$1" kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy
  local release=https://github.com/etcd-io/etcd/releases/download/v$etcd name=etcd-v$etcd-linux-$arch
  download_archive "$release/$name.tar.gz" "$release/SHA256SUMS" "$1/bin" --strip-components 1 "$name/etcd"
  local url=https://github.com/coredns/coredns/releases/download/v$coredns/coredns_${coredns}_linux_$arch.tgz
  download_archive "$url" "$url.sha256" "$1/bin" coredns
}

install_argocd() {
  if [ -n "$conda" ]; then from_conda "$1" "argocd-cli=$argocd"; return; fi
  local release=https://github.com/argoproj/argo-cd/releases/download/v$argocd
  download_program "$release/argocd-linux-$arch" "$release/cli_checksums.txt" "$1/bin/argocd"
}

install_kind() {
  local url=https://github.com/kubernetes-sigs/kind/releases/download/v$kind/kind-linux-$arch
  download_program "$url" "$url.sha256sum" "$1/bin/kind"
}

install_buildah() {
  [ -n "$conda" ] || fail "cannot install buildah: its makers publish no binary; install it, or a conda client"
  from_conda "$1" "buildah=$buildah"
}

install_oras() {
  if [ -n "$conda" ]; then from_conda "$1" "oras=$oras"; return; fi
  local release=https://github.com/oras-project/oras/releases/download/v$oras/oras_$oras
  download_archive "${release}_linux_$arch.tar.gz" "${release}_checksums.txt" "$1/bin" oras
}

install_syft() {
  if [ -n "$conda" ]; then from_conda "$1" "syft=$syft"; return; fi
  local release=https://github.com/anchore/syft/releases/download/v$syft/syft_$syft
  download_archive "${release}_linux_$arch.tar.gz" "${release}_checksums.txt" "$1/bin" syft
}

install_seaweedfs() {
  [ -n "$conda" ] || fail "cannot install SeaweedFS: its makers publish no SHA-256; install a conda client"
  from_conda "$1" "seaweedfs=$seaweedfs"
}

# Go refuses GOBIN for another architecture, and installs that in a folder of GOPATH's bin.
install_pebble() {
  command -v go >/dev/null || fail "cannot build Pebble: Go is not on PATH"
  GOMODCACHE=$(go env GOMODCACHE) GOPATH=$1 GOBIN='' GOARCH=$arch CGO_ENABLED=0 \
    go install -trimpath -ldflags='-s -w' "github.com/canonical/pebble/cmd/pebble@v$pebble"
  [ -z "$foreign" ] || mv "$1/bin/linux_$arch/pebble" "$1/bin"
}

# Unpacked, not installed: these would start services, and could displace Docker's or the boot image's own.
unpack_packages() {
  mkdir -p "$1/bin"
  cd "$1"
  local fetch=(apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "${@:2}")
  "${fetch[@]}" 2>/dev/null || { as_root "refresh apt's package lists" apt-get update -qq; "${fetch[@]}"; }
  for package in *.deb; do dpkg-deb --extract "$package" root; rm "$package"; done
}

unpack_registry() {
  unpack_packages "$1" docker-registry
  ln -s ../root/usr/bin/docker-registry bin/
}

unpack_age() {
  unpack_packages "$1" age
  ln -s ../root/usr/bin/age ../root/usr/bin/age-keygen bin/
}

# Installing it would register it with the kernel, for every program on the machine.
unpack_qemu() {
  unpack_packages "$1" qemu-user-static
  mv root/usr/bin/qemu-{aarch64,x86_64}-static bin/
  rm -r root
}

# conda-forge's lacks promtool, which newer distributions have in a package of its own.
unpack_prometheus() {
  unpack_packages "$1" prometheus
  [ -e root/usr/bin/promtool ] || unpack_packages "$1" promtool
  ln -s ../root/usr/bin/{prometheus,promtool} bin/
}

unpack_runtime() {
  unpack_packages "$1" containerd crun containernetworking-plugins busybox-static
  for name in containerd containerd-shim-runc-v2 ctr crun busybox; do
    ln -s "../$(find root -type f -path "*bin/$name" -print -quit)" "bin/$name"
  done
  ln -s "$(dirname "$(find root -name host-local -path '*/cni/*' -print -quit)")" cni
}

as_root() {
  local purpose=$1
  shift
  echo "Using root to $purpose" >&2
  if [ "$(id -u)" = 0 ]; then "$@"; return; fi
  command -v sudo >/dev/null || fail "cannot $purpose: it needs root, and there is no sudo; run this as root"
  sudo "$@"
}

# None of these packages holds a service.
install_system_packages() {
  local missing=() package
  command -v dpkg-query >/dev/null || fail "cannot set up the local cluster: it needs Debian or Ubuntu"
  for package; do
    [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  as_root "install these packages: ${missing[*]}" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
    sh -c 'apt-get update -qq; apt-get install -qq --yes --no-install-recommends "$@" >/dev/null' sh "${missing[@]}" >&2
}

case $1 in
  node) provide "${foreign}node-$node" install_node ;;
  clients) provide "kubectl-$kubernetes-helm-$helm" install_clients ;;
  servers) provide "kubernetes-$kubernetes-etcd-$etcd-coredns-$coredns" install_servers ;;
  runtime) provide containerd-crun unpack_runtime ;;
  argocd) provide "argocd-$argocd" install_argocd ;;
  registry) provide registry unpack_registry ;;
  kind) provide "kind-$kind" install_kind ;;
  buildah) provide "buildah-$buildah" install_buildah ;;
  pebble) provide "${foreign}pebble-$pebble" install_pebble ;;
  oras) provide "oras-$oras" install_oras ;;
  syft) provide "syft-$syft" install_syft ;;
  prometheus) provide prometheus unpack_prometheus ;;
  qemu) provide qemu unpack_qemu ;;
  seaweedfs) provide "seaweedfs-$seaweedfs" install_seaweedfs ;;
  age) provide age unpack_age ;;
  kubernetes-version) echo "$kubernetes" ;;
  system) install_system_packages "${@:2}" ;;
  *) fail "cannot install $1: no such tool" ;;
esac
