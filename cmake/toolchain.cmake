# Language settings, and the faster tools when they are installed.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# The build tree has the installed layout, so the programs find their parts in one way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/assay)

# Fused multiply-add would make generated values differ between instruction sets.
set(cxx_options -Wall -Wextra -Wshadow -Wnon-virtual-dtor -ffp-contract=off -fno-math-errno)
# The runner is also a library that Python loads. One setting for all lets them share headers.
list(APPEND cxx_options -fPIC -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 and 13 give false alarms for these inside the standard library (GCC bugs 105329, 80635).
  list(APPEND cxx_options -Wno-restrict -Wno-maybe-uninitialized -Wno-shadow -Wshadow=local)
  list(APPEND cxx_options -fvect-cost-model=dynamic)
endif()
if(ASSAY_WERROR)
  list(APPEND cxx_options -Werror)
endif()
if(ASSAY_SANITIZE)
  list(APPEND cxx_options -fsanitize=${ASSAY_SANITIZE} -fno-sanitize-recover=all -O0 -g1)
  add_link_options(-fsanitize=${ASSAY_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")
add_link_options(LINKER:--as-needed)

find_program(CCACHE ccache)
if(CCACHE)
  # These settings let ccache work with precompiled headers, and across checkouts.
  set(launcher env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
               CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1 ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${launcher})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${launcher})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
if(HAVE_MOLD)
  add_link_options($<$<LINK_LANGUAGE:CXX>:-fuse-ld=mold>)
endif()
