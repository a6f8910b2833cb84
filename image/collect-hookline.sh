#!/bin/sh
# collect-hookline.sh DIST ROOT: lays a build out under ROOT as the image holds it. Node and Pebble come separately.
set -eu
dist=$1 root=$2 here=$(dirname "$0")
to=$root/opt/hookline
umask 022

mkdir -p "$to/bin" "$to/cli" "$root/usr/local/bin"
install -m 0644 "$dist/operator.mjs" "$dist/agent.cjs" "$dist/warm-start.zip" "$dist/THIRD-PARTY-LICENSES" "$here/../LICENSE" "$here/../NOTICE" "$to"
install -m 0644 "$dist"/cli/* "$to/cli"
install -m 0755 "$dist/hookline-shim" "$here/install-agent" "$to/bin"
install -m 0755 "$here/hookline" "$root/usr/local/bin"
