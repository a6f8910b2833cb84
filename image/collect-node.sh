#!/bin/sh
# collect-node.sh NODE ROOT: copies that Node, and the libraries that were installed with it, to ROOT/opt/hookline/node.
# The system's own libraries stay behind, since they would tie Node to this system's glibc.
set -eu
node=$(realpath "$1") to=$2/opt/hookline/node
prefix=$(dirname "$(dirname "$node")")
umask 022

mkdir -p "$to/bin" "$to/lib"
install -m 0755 -s "$node" "$to/bin/node"
ldd "$node" | sed -n 's/^[[:space:]]*\([^ ]*\) => \(.*\) (0x.*/\1 \2/p' | while read -r name path; do
  case $path in "$prefix"/bin/../lib/*) install -m 0755 -s "$path" "$to/lib/$name" ;; esac
done

# Conda writes its prefix into OpenSSL, and Node will not start where that path exists but cannot be read, as under
# /root. Point it at a folder that is in no image, keeping the length.
for library in "$to"/lib/libcrypto.so*; do
  [ ! -f "$library" ] ||
    PREFIX=$prefix perl -0777 -pi -e 's{\Q$ENV{PREFIX}\E}{"/" . "_" x (length($&) - 1)}ge' "$library"
done
[ ! -f "$prefix/LICENSE" ] || install -m 0644 "$prefix/LICENSE" "$to/LICENSE"
