# Every library comes from the system. `./dev` installs them on Debian and Ubuntu.
find_package(Threads REQUIRED)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND) # Debian has no ProtobufConfig.cmake.
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(absl CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
if(TARGET re2::re2) # Its -pthread would keep gRPC's users from sharing the precompiled headers.
  set_property(TARGET re2::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")
endif()
find_package(fmt CONFIG REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 11) # Keeps fmt::format in the light <fmt/core.h>.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(spdlog CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # Before 0.8 the target has no namespace.
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Makes the target `name::name` for a header-only library that has no CMake package everywhere.
function(assay_find_headers name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${name}::${name} INTERFACE IMPORTED)
  target_include_directories(${name}::${name} INTERFACE ${${name}_INCLUDE_DIR})
endfunction()
assay_find_headers(dlpack dlpack/dlpack.h)
assay_find_headers(tomlplusplus toml++/toml.h) # Without its library: the client starts faster.
assay_find_headers(Highway hwy/highway.h) # Without its library: see tensor/simd/dispatch.h.
assay_find_headers(BoostMath boost/math/special_functions/beta.hpp)

find_library(xxhash_LIBRARY xxhash REQUIRED)
assay_find_headers(xxhash xxhash.h)
target_link_libraries(xxhash::xxhash INTERFACE ${xxhash_LIBRARY})

# It must be a threaded build: Debian's serial one has no locks, and several workers call it.
find_library(OpenBLAS_LIBRARY openblas REQUIRED)
assay_find_headers(OpenBLAS cblas.h)
target_link_libraries(OpenBLAS::OpenBLAS INTERFACE ${OpenBLAS_LIBRARY})

# Debian builds it as a library, whose options its users must repeat. Conda has only the header.
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib QUIET IMPORTED_TARGET cpp-httplib)
assay_find_headers(httplib httplib.h)
target_compile_definitions(httplib::httplib INTERFACE CPPHTTPLIB_OPENSSL_SUPPORT)
target_link_libraries(httplib::httplib INTERFACE OpenSSL::SSL $<TARGET_NAME_IF_EXISTS:PkgConfig::httplib>)
