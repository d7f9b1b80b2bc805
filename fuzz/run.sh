#!/usr/bin/env bash
# run.sh preprocessor|lowering|engine|ptx [SECONDS [SEED_FOLDER...]]: fuzzes one target. Needs `cargo install cargo-fuzz`.
# An input that crashes or hangs is left in fuzz/artifacts/; make it a test of the crate that failed.
set -euo pipefail

target=$1 seconds=${2:-900}
fuzz=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
corpus=$fuzz/corpus/$target
mkdir -p "$corpus"
# The same versions of dependencies as the product has.
cp "$fuzz/../Cargo.lock" "$fuzz"
cp "$fuzz"/../examples/*.cu "$fuzz"/../editors/tests/fixtures/* "$corpus"
if [[ $target == ptx ]] && command -v nvcc >/dev/null; then
  for example in "$fuzz"/../examples/*.cu; do
    nvcc -ptx -lineinfo "$example" -o "$corpus/$(basename "$example").ptx"
  done
fi

# With no sanitizer this runs on stable Rust. Debug assertions turn an overflow into a crash.
cargo fuzz run --fuzz-dir "$fuzz" --sanitizer none --release --debug-assertions --codegen-units 16 \
  "$target" "$corpus" "${@:3}" -- \
  -dict="$fuzz/tokens.dict" -max_len=8192 -timeout=20 -rss_limit_mb=4096 -max_total_time="$seconds"
