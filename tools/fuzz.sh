#!/usr/bin/env bash
# Fuzzes the targets in tests/fuzz/ with libFuzzer, AddressSanitizer and UBSan.
# usage: tools/fuzz.sh [SECONDS] [TARGET...]
# Only the code under test is compiled again; the rest comes from the libraries in build/.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=60
if [[ ${1:-} =~ ^[0-9]+$ ]]; then
  seconds=$1
  shift
fi
(($#)) || set -- suite npy safetensors elf includes imports request reply pytest_event

out=build/fuzz
mkdir -p $out
flags=(-std=c++20 -O1 -gline-tables-only -DNDEBUG -D_GLIBCXX_ASSERTIONS -w -I. -Ibuild/proto/generated)
sanitizers=("-fsanitize=address,undefined" -fno-sanitize-recover=all)
objects=()

# The sources make one unit, because their headers take most of the time.
compile() {
  local unit=$out/$1
  shift
  printf '#include "%s"\n' "$@" >"$unit.cc"
  echo "Compiling $unit.cc"
  ccache clang++-19 "${flags[@]}" "${sanitizers[@]}" -fsanitize=fuzzer-no-link \
    -c "$unit.cc" -o "$unit.o"
  objects+=("$unit.o")
}
compile suite client/suite/spelling*.cc client/suite/{yaml,read}/*.cc
compile files client/suite/{files,code}/*.cc tensor/shape.cc
compile plan server/workload/spec_check.cc server/kernel_tests/plan/*.cc
compile targets tests/fuzz/*{targets,edits,entry}.cc \
  server/host/pool/{reply,sanitizer_report}.cc proto/wire/channel.cc \
  server/program_tests/pytest/events.cc

mapfile -t archives < <(find build/{base,tensor,proto,server} -name 'libassay_*.a')
read -ra libraries < <(pkg-config --libs absl_flat_hash_set absl_statusor absl_time fmt \
  libcrypto libhwy libxxhash openblas protobuf yaml-cpp)
# A library holds a whole folder as one object, so it repeats some of these. The first copy wins.
clang++-19 "${sanitizers[@]}" -fsanitize=fuzzer -fuse-ld=mold \
  -Wl,--gc-sections,--allow-multiple-definition "${objects[@]}" \
  "${archives[@]}" "${libraries[@]}" -o $out/fuzzer

status=0
for target in "$@"; do
  corpus=$out/corpus/$target
  mkdir -p "$corpus"
  if ASSAY_FUZZ_TARGET=$target ASSAY_FUZZ_CORPUS=$corpus nice $out/fuzzer "$corpus" \
    -max_total_time="$seconds" -timeout=60 -len_control=0 -max_len=1024 \
    -artifact_prefix="$out/$target-" 2>"$out/$target.log"; then
    echo "$target: $(tail -n 1 "$out/$target.log")"
  else
    grep -v '^#[0-9]' "$out/$target.log" | tail -n 60
    echo "$target: FAILED. To run that input again: ASSAY_FUZZ_TARGET=$target $out/fuzzer FILE"
    status=1
  fi
done
exit $status
