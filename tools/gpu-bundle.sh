#!/usr/bin/env bash
# Packs what is built, with the GPU tests, into one archive that runs from any folder.
# usage: tools/gpu-bundle.sh BUILD-FOLDER ARCHIVE [PROBE-FOLDER]
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
archive=$(realpath -m "$2")
max_bytes=40000000

if [[ ! -f $build/lib/assay/libassay_kernels_cuda.so ]]; then
  echo "This build has no CUDA. Install the CUDA Toolkit, remove $build and build again." >&2
  exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/assay-gpu
"$root/tools/relocatable.sh" "$build" "$bundle"
mv "$bundle/share/assay/examples" "$bundle"
mkdir "$bundle/tests"
cp -r "$root/tests/gpu" "$bundle/tests"
cp -r "$root/tests/corpus/python" "$bundle/tests/gpu/python_corpus"
mv "$bundle/tests/gpu/check" "$bundle"
[[ -z ${3:-} ]] || cp -r --no-preserve=mode "$3" "$bundle/probes"
git -C "$root" describe --always --dirty >"$bundle/COMMIT" || echo unknown >"$bundle/COMMIT"

tar -C "$scratch" --owner=0 --group=0 -czf "$archive" assay-gpu
bytes=$(stat -c %s "$archive")
if ((bytes > max_bytes)); then
  echo "$archive has $bytes bytes, past the limit of $max_bytes." >&2
  exit 1
fi
glibc=$(objdump -p "$bundle"/bin/* "$bundle"/lib/assay/*.so* | grep -o 'GLIBC_[0-9.]*[0-9]' | sort -V | tail -1)
echo "Wrote $archive: $((bytes / 1000000)) MB, for a host with glibc ${glibc#GLIBC_} or later."
echo "On the GPU host: tar xf ${archive##*/} && assay-gpu/check"
