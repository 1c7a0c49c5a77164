# For systems other than Debian and Ubuntu, and for users without root:
#   micromamba create -n assay -f environment.yml && micromamba activate assay
#   cmake --preset release && cmake --build --preset release
# The CUDA Toolkit is the system's, if it has one. The tests need the packages of Debian or Ubuntu.
name: assay
channels:
  - conda-forge
dependencies:
  - bubblewrap
  - c-compiler
  - ccache
  - cli11
  - cmake >=3.25
  - cpp-httplib <0.29 # Later versions hide OpenSSL's objects.
  - cxx-compiler
  - dlpack
  - openblas
  - fmt
  - libabseil
  - libboost-headers
  - libgrpc
  - libhwy
  - libprotobuf
  - libsqlite
  - ninja
  - nlohmann_json
  - openssl
  - pkg-config
  - prometheus-cpp
  - pugixml
  - spdlog >=1.12 # Older builds bundle a copy of fmt that clashes with the real one.
  - tomlplusplus
  - xxhash
  - yaml-cpp
  - zlib
