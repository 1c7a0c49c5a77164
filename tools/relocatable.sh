#!/usr/bin/env bash
# Installs a build into a folder with the libraries that it needs, so that it runs from anywhere.
# usage: tools/relocatable.sh BUILD-FOLDER PREFIX
set -euo pipefail
prefix=$2
cmake --install "$1" --prefix "$prefix" --strip >/dev/null

# The host's own C and C++ runtimes stay: the kernels that it compiles need them.
libraries=$(ldd "$prefix"/bin/* "$prefix/lib/assay/libassay_runner.so" | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -Ev '/(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+))\.so')
for library in $libraries; do
  cp -L "$library" "$prefix/lib/assay"
  # A library's own RUNPATH would hide the program's RPATH.
  patchelf --remove-rpath "$prefix/lib/assay/${library##*/}"
done

# Their licences travel with them, from the packages that own them.
grep -slFf <(basename -a -- "$prefix"/lib/assay/*) /var/lib/dpkg/info/*.list |
  sed 's|.*/||; s/:.*//; s/\.list$//' | while read -r package; do
  notice=/usr/share/doc/$package/copyright
  [[ ! -f $notice ]] || install -D -m 644 "$notice" "$prefix/share/doc/assay/licences/$package"
done || echo "The libraries' licences could not be copied into $prefix." >&2

# RPATH, unlike RUNPATH, also applies to the libraries that the libraries need.
for program in "$prefix"/bin/*; do
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib/assay' "$program"
done
# shellcheck disable=SC2016
patchelf --force-rpath --set-rpath '$ORIGIN' "$prefix/lib/assay/libassay_runner.so"
