#!/usr/bin/env bash
# debian-base.sh ARCH DIR: unpacks today's Debian 12 packages for that architecture. DIR/root is the system under a
# released image, and DIR/musl what the shim is linked with. Nothing of them is run, so this needs no emulator or root.
set -euo pipefail
arch=$1 dir=$2 apt=$2/apt
umask 022

mkdir -p "$apt"/{etc/apt/{apt.conf.d,preferences.d},var/lib/apt/lists/partial,var/cache/apt/archives/partial}
keyring='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
cat >"$apt/etc/apt/sources.list" <<LIST
deb $keyring http://deb.debian.org/debian bookworm main
deb $keyring http://deb.debian.org/debian bookworm-updates main
deb $keyring http://deb.debian.org/debian-security bookworm-security main
LIST
# Reach the archive as this machine's apt does, and take nothing else from it.
{ apt-config dump | grep -iE '^Acquire::https?::' || true; } >"$apt/config"
cat >>"$apt/config" <<CONFIG
Dir "$apt";
Dir::State::status "/dev/null";
APT::Architecture "$arch";
APT::Architectures "$arch";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
CONFIG
export APT_CONFIG=$apt/config
apt-get update -qq --error-on=any

# unpack ROOT PACKAGE_FILE...: lists them in status.d, where scanners look when an image has no package manager.
unpack() {
  local root=$1 package
  shift
  mkdir -p "$root/var/lib/dpkg/status.d"
  for package; do
    dpkg-deb --extract "$package" "$root"
    dpkg-deb --field "$package" >"$root/var/lib/dpkg/status.d/$(dpkg-deb --field "$package" Package)"
  done
}

# Node needs the C and C++ libraries, and install-agent a shell and coreutils.
apt-get install -qq --yes --download-only --no-install-recommends base-files mawk coreutils dash libstdc++6 >/dev/null
unpack "$dir/root" "$apt"/var/cache/apt/archives/*.deb
rm -rf "$dir"/root/usr/share/{info,lintian,locale,man}
find "$dir/root/usr/share/doc" -type f ! -name copyright -delete
echo 'hosts: files dns' >"$dir/root/etc/nsswitch.conf"

cd "$apt"
apt-get download -qq musl musl-dev
unpack "$dir/musl" ./*.deb
install -D -m 0644 {"$dir/musl","$dir/root"}/usr/share/doc/musl/copyright
