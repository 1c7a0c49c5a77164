#!/usr/bin/env bash
# Makes the two Debian packages, the relocatable archive and the wheel from a finished build.
# usage: tools/package.sh BUILD-FOLDER OUTPUT-FOLDER
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
version=$("$build/bin/assay" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
umask 022

# make_deb NAME PROGRAM...: packs the folder NAME, whose DEBIAN/ comes from deploy/debian/NAME/.
make_deb() {
  local name=$1 libraries linked
  shift
  cp -r "$root/deploy/debian/$name" "$name/DEBIAN"
  install -D -m 644 "$root/LICENSE" "$name/usr/share/doc/$name/copyright"
  for linked in libgrpc-dev libprotobuf-dev libabsl-dev; do # Statically: see cmake/archives.cmake.
    install -D -m 644 "/usr/share/doc/$linked/copyright" "$name/usr/share/doc/$name/licences/$linked"
  done
  mkdir -p debian && touch debian/control # dpkg-shlibdeps runs only beside one.
  libraries=$(dpkg-shlibdeps -O "$@" 2>/dev/null | sed 's/^shlibs:Depends=//')
  sed -i "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@LIBRARIES@/${libraries//\//\\/}/" \
    "$name/DEBIAN/control"
  dpkg-deb --root-owner-group --build "$name" "$output" >/dev/null
}

cmake --install "$build" --component client --prefix assay/usr --strip >/dev/null
make_deb assay assay/usr/bin/assay

# Under a prefix of its own, where its copy of the headers clashes with no other package's.
home=assayd/usr/lib/assayd
cmake --install "$build" --component daemon --prefix $home --strip >/dev/null
mkdir -p assayd/usr/bin
ln -s ../lib/assayd/bin/assayd assayd/usr/bin/assayd
install -D -m 644 -t assayd/usr/lib/systemd/system "$root/deploy/systemd/assayd.service"
install -D -m 644 -t assayd/etc/assay "$root/deploy/systemd/assayd.toml"
install -D -m 644 -t assayd/usr/share/assayd/apparmor "$root/deploy/apparmor/assayd"
make_deb assayd $home/bin/* $home/lib/assay/libassay_runner.so

folder=assay-$version-linux-$(uname -m)
"$root/tools/relocatable.sh" "$build" "$folder"
tar --owner=0 --group=0 -czf "$output/$folder.tar.gz" "$folder"
(cd "$root" && ASSAY_PREFIX=$scratch/$folder build/venv/bin/hatchling build -t wheel -d "$output" >/dev/null)
ls -sh1 "$output"
