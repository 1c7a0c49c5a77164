# The GPU code of the detectors, and the kernels on which a host tries them.
if(ASSAY_HAS_CUDA)
  assay_kernel_library(assay_detectors provoke.cu trials.cu ../builtin/cuda_runtime.cu)
  add_dependencies(programs assay_detectors)
endif()
