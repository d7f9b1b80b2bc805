#!/usr/bin/env bash
# archive.sh BINARY PLATFORM FOLDER: packs a release, with completions and the man page. The binary must run here.
set -euo pipefail

binary=$1 name=warplens-$2
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
out=$(mkdir -p "$3" && cd "$3" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name"/{completions,man}
cp "$binary" "$checkout/LICENSE" "$checkout/README.md" "$stage/$name"
"$binary" man >"$stage/$name/man/warplens.1"
for pair in bash:warplens.bash zsh:_warplens fish:warplens.fish powershell:_warplens.ps1; do
  "$binary" completions "${pair%:*}" >"$stage/$name/completions/${pair#*:}"
done

cd "$stage"
case $binary in
  *.exe) 7z a "$out/$name.zip" "$name" ;;
  *) tar -czf "$out/$name.tar.gz" "$name" ;;
esac
