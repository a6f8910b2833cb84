#!/usr/bin/env bash
# npm runs this before it packs the command, and when it installs it from a git URL.
set -euo pipefail
scripts/with-node.sh node scripts/build.ts --cli-only

# `npm install --global GIT_URL` prepares its temporary clone with a nested install that is global too, and so links
# the package to a folder that is about to be deleted. Once that install has ended, put back the folder that it replaced.
installed=${npm_config_global_prefix-}/lib/node_modules/hookline
if [[ $PWD == */_cacache/tmp/git-clone* && -z ${_PACOTE_NO_PREPARE_-} && -L $installed && $installed -ef $PWD ]]; then
  rm "$installed"
  mkdir "$installed"
fi
