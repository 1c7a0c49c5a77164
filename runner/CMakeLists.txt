set(float_env_sources guards/float_env_x86_64.cc guards/float_env_aarch64.cc)
set(other_float_envs ${float_env_sources})
list(REMOVE_ITEM other_float_envs guards/float_env_${CMAKE_SYSTEM_PROCESSOR}.cc)
if(other_float_envs STREQUAL float_env_sources)
  message(FATAL_ERROR "assay runs on x86_64 and aarch64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
file(GLOB built_apart CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cuda/*.cc python/*.cc)

assay_library(assay_runner_core RECURSE EXCLUDE ${other_float_envs} ${built_apart}
  PUBLIC assay_wire assay_kernel_headers PRIVATE absl::cord absl::hash ${CMAKE_DL_LIBS})
add_subdirectory(cuda)
add_subdirectory(python)

assay_program(assay-runner assay_runner_cuda)
assay_link_archives(assay-runner)
if(ASSAY_HAS_CUDA)
  target_link_libraries(assay-runner PRIVATE CUDA::cudart_static)
endif()
