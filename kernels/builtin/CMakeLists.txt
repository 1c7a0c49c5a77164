# The built-in kernels: the same sources make one library for each device.
file(GLOB sources CONFIGURE_DEPENDS *.cc)

assay_kernel_library(assay_kernels_cpu ${sources})
# Nothing reads the exception flags, and keeping them right would stop a select from vectorizing.
target_compile_options(assay_kernels_cpu PRIVATE -fno-trapping-math
  # A second, narrower vector loop for the last few elements costs more to compile than it saves.
  $<$<CXX_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0>)
add_dependencies(programs assay_kernels_cpu)

if(ASSAY_HAS_CUDA)
  # As one unit, because nvcc spends seconds on its own headers for each file and architecture.
  list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE includes)
  list(JOIN includes "" includes)
  file(CONFIGURE OUTPUT builtin.cu CONTENT "${includes}")
  assay_kernel_library(assay_kernels_cuda ${CMAKE_CURRENT_BINARY_DIR}/builtin.cu cuda_runtime.cu)
  target_compile_options(assay_kernels_cuda PRIVATE --extended-lambda)
  add_dependencies(programs assay_kernels_cuda)
endif()
