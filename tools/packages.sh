# shellcheck shell=bash disable=SC2034
# The Debian and Ubuntu packages that `./dev` installs.
build_packages=(
  bubblewrap ccache cmake g++ libabsl-dev libboost-math-dev libcli11-dev libcpp-httplib-dev
  libcurl4-openssl-dev libdlpack-dev libfmt-dev libgmock-dev libgrpc++-dev libgtest-dev libhwy-dev
  libopenblas-pthread-dev libprotobuf-dev libpugixml-dev librandom123-dev libspdlog-dev
  libsqlite3-dev libssl-dev libtomlplusplus-dev libxxhash-dev libyaml-cpp-dev mold ninja-build
  nlohmann-json3-dev pkg-config prometheus-cpp-dev protobuf-compiler protobuf-compiler-grpc zlib1g-dev
)
package_packages=(dpkg-dev patchelf)
test_packages=("${package_packages[@]}" git googletest iproute2 openssl prometheus python3-venv systemd time)
# Ubuntu has Chromium only as a snap. There the tests of the HTML report use any that is on PATH.
if grep -qs '^ID=debian' /etc/os-release; then test_packages+=(chromium chromium-driver); fi
# Before version 22, clang-tidy also checks the libraries' headers, and takes three times as long.
lint_packages=(clang-format-19 clang-tidy-22 git python3-venv shellcheck)
