#!/usr/bin/env bash
# debian-root.sh DIR, as root: writes DIR/root.tar, a small Debian with what charms expect,
# and DIR/redis.tar, the files that redis-server adds to it.
set -euo pipefail
export OUT=$1 USERS_SCRIPT=$(dirname "$(realpath "$0")")/../../image/charm-users.sh
umask 022

work=$(mktemp -d /var/tmp/hookline-debian.XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 0755 "$work"
export WORK=$work

# Reach the archive as this machine's apt does, but leave no trace of how in the image.
apt-config dump | grep -iE '^Acquire::https?::' >"$work/apt.conf" || true

unpack_redis() {
  mkdir -p "$WORK/debs/partial"
  APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install -qq --yes --download-only -o "Dir::Cache::Archives=$WORK/debs" redis-server
  for package in "$WORK"/debs/*.deb; do dpkg-deb --extract "$package" "$WORK/redis"; done
  # Only /usr: a real /lib in this layer would hide the link in the one below.
  tar -C "$WORK/redis" -cf "$OUT/redis.tar" usr
}
{ declare -f unpack_redis; echo unpack_redis; } >"$work/unpack-redis.sh"

TMPDIR=$work unshare --mount mmdebstrap --quiet --mode root --variant apt --aptopt "$work/apt.conf" \
  --include ca-certificates,curl,netbase,procps,python3,python3-yaml,sudo \
  --dpkgopt 'path-exclude=/usr/share/man/*' --dpkgopt 'path-exclude=/usr/share/locale/*' \
  --dpkgopt 'path-exclude=/usr/share/doc/*' --dpkgopt 'path-include=/usr/share/doc/*/copyright' \
  --customize-hook 'chroot "$1" sh <"$USERS_SCRIPT"' \
  --customize-hook 'bash -e "$WORK/unpack-redis.sh"' \
  --customize-hook 'rm -f "$1/etc/apt/apt.conf.d/99mmdebstrap"' \
  bookworm "$OUT/root.tar" http://deb.debian.org/debian
