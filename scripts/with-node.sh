#!/usr/bin/env bash
# with-node.sh COMMAND...: runs a command with Node 24 and this checkout's npm packages in place.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

if ! node -e 'process.exit(parseInt(process.versions.node) >= 24 ? 0 : 1)' 2>/dev/null; then
  node_dir=$("$root/scripts/tools.sh" node)
  PATH=$node_dir/bin:$PATH
fi
export PATH=$root/node_modules/.bin:$PATH

# npm writes its own copy of the lock file at the end of every install.
npm_options=(--prefix "$root" --global=false --include dev --ignore-scripts --no-audit --no-fund)
if [ ! -d "$root/node_modules" ]; then
  npm ci "${npm_options[@]}" >&2
elif [ ! -d "$root/node_modules/esbuild" ] || [ "$root/package-lock.json" -nt "$root/node_modules/.package-lock.json" ]; then
  npm install --no-save "${npm_options[@]}" >&2
fi

exec "$@"
