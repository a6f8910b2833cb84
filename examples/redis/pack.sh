#!/bin/sh
# pack.sh [FOLDER]: copies both charms into FOLDER, by default ./dist beside this script, each with its Python packages.
set -eu
export PIP_ROOT_USER_ACTION=ignore
here=$(dirname "$0")
out=${1:-$here/dist}

for charm in redis client; do
  mkdir -p "$out/$charm"
  rm -rf "$out/$charm/venv"
  cp -R "$here/$charm/." "$out/$charm"
  python3 -m pip install --quiet --disable-pip-version-check --no-compile \
    --requirement "$here/$charm/requirements.txt" --target "$out/$charm/venv"
  # A zip keeps no file times, so only bytecode that is checked by hash saves each new pod from compiling.
  python3 -m compileall -q -s "$out/$charm" --invalidation-mode checked-hash "$out/$charm/venv"
done
