# It names no CUDA runtime: the program that links it chooses one.
if(ASSAY_HAS_CUDA)
  assay_library(assay_runner_cuda EXCLUDE no_cuda.cc PUBLIC assay_runner_core)
  target_include_directories(assay_runner_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
else()
  add_library(assay_runner_cuda STATIC no_cuda.cc)
  target_link_libraries(assay_runner_cuda PUBLIC assay_runner_core)
endif()
