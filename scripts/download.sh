# Sourced by tools.sh.

# download URL CHECKSUM_URL FILE: FILE appears only if its SHA-256 is the published one.
# Makers publish either a bare hash, or lines of "hash  name".
download() {
  local url=$1 checksum_url=$2 file=$3 checksums expected actual
  checksums=$(curl -fsSL --retry 3 "$checksum_url") || { echo "cannot download $checksum_url" >&2; return 1; }
  expected=$(tr -d '\r' <<<"$checksums" |
    awk -v name="${url##*/}" '{ sub(/^\*/, "", $2); sub(/.*\//, "", $2) } NF == 1 || $2 == name { print $1; exit }')
  [ -n "$expected" ] || { echo "cannot check $url: $checksum_url does not list it" >&2; return 1; }
  curl -fsSL --retry 3 -o "$file.part" "$url" || { rm -f "$file.part"; echo "cannot download $url" >&2; return 1; }
  actual=$(sha256sum <"$file.part" | cut -d' ' -f1)
  if [ "$actual" != "$expected" ]; then
    rm "$file.part"
    echo "cannot use $url: its SHA-256 is $actual, but its makers publish $expected" >&2
    return 1
  fi
  mv "$file.part" "$file"
}

# download_archive URL CHECKSUM_URL DIR TAR_ARGUMENT...
download_archive() {
  local url=$1 checksum_url=$2 dir=$3
  shift 3
  mkdir -p "$dir"
  download "$url" "$checksum_url" "$dir/archive.tgz" || return 1
  tar -xzf "$dir/archive.tgz" --no-same-owner -C "$dir" "$@" && rm "$dir/archive.tgz"
}

# download_program URL CHECKSUM_URL FILE
download_program() {
  mkdir -p "$(dirname "$3")"
  download "$@" && chmod +x "$3"
}
