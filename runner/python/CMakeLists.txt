# Python loads these with ctypes, so they need no Python to build, and suit any version of it.
assay_library(assay_runner_python EXCLUDE exports.cc float_controls.cc torch_allocator.cc
  PUBLIC assay_runner_cuda nlohmann_json::nlohmann_json)

add_library(assay_runner MODULE exports.cc)
target_link_libraries(assay_runner PRIVATE assay_runner_python)
target_link_options(assay_runner PRIVATE LINKER:--exclude-libs,ALL)
assay_use_header_cache(assay_runner assay_headers)
# A RUNPATH would keep it from using the newer libstdc++ that a conda environment may need.
set_target_properties(assay_runner PROPERTIES SKIP_BUILD_RPATH ON)
if(ASSAY_HAS_CUDA)
  target_link_libraries(assay_runner PRIVATE CUDA::cudart_static)
endif()

add_library(assay_torch_allocator MODULE torch_allocator.cc)

# Apart from the runner, so that a process of pytest's loads none of that one's libraries.
add_library(assay_float_controls MODULE float_controls.cc
  ../guards/float_env_${CMAKE_SYSTEM_PROCESSOR}.cc)
target_include_directories(assay_float_controls PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(assay_float_controls PROPERTIES SKIP_BUILD_RPATH ON)

assay_python_files(assay_runner_scripts ${CMAKE_CURRENT_SOURCE_DIR})
add_dependencies(programs assay_runner assay_float_controls assay_torch_allocator)
