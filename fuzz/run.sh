#!/usr/bin/env bash
# run.sh preprocessor|lowering|engine|ptx [SECONDS [SEED_FOLDER...]]: fuzzes one target.
# Needs `cargo install --locked cargo-fuzz`, and nvcc for the seeds of `ptx`.
# An input that crashes or hangs is left in fuzz/artifacts/; cut it down and keep it in tests/crashes/.
set -euo pipefail

target=$1 seconds=${2:-900}
fuzz=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
corpus=$fuzz/corpus/$target
mkdir -p "$corpus"
# The same versions of dependencies as the product has.
cp "$fuzz/../Cargo.lock" "$fuzz"
if [[ $target == ptx ]]; then
  for example in "$fuzz"/../examples/*.cu; do
    nvcc -ptx -lineinfo "$example" -o "$corpus/$(basename "$example").ptx"
  done
else
  cp "$fuzz"/../examples/*.cu "$fuzz"/../editors/tests/fixtures/* "$fuzz"/../tests/{analysis,fixes}/cases/*.cu "$corpus"
fi

# With no sanitizer this runs on stable Rust. Debug assertions turn an overflow into a crash. Tracing comparisons would
# take most of the time, and the dictionary has the words that it would find.
cargo fuzz run --fuzz-dir "$fuzz" --sanitizer none --release --debug-assertions --no-trace-compares --codegen-units 16 \
  "$target" "$corpus" "${@:3}" -- \
  -dict="$fuzz/tokens.dict" -max_len=8192 -timeout=20 -rss_limit_mb=4096 -max_total_time="$seconds"
