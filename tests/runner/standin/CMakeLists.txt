# A whole install prefix whose CUDA runs on a stand-in: build/tests/standin/.
set(prefix ${PROJECT_BINARY_DIR}/tests/standin)

# Hidden, so that each library that links it has its own last error.
add_library(standin_cudart STATIC runtime.cc driver_api.cc)
target_include_directories(standin_cudart PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(standin_cudart SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(standin_cudart PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden)

add_library(standin_driver STATIC driver.cc)
target_include_directories(standin_driver PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(standin_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

# It exports the driver to the libraries that it loads.
add_executable(standin_runner ${PROJECT_SOURCE_DIR}/runner/main.cc)
target_link_libraries(standin_runner PRIVATE assay_runner_cuda standin_cudart standin_driver)
set_target_properties(standin_runner PROPERTIES OUTPUT_NAME assay-runner ENABLE_EXPORTS ON
                      RUNTIME_OUTPUT_DIRECTORY ${prefix}/bin)

assay_test_kernels(cuda_kernels.cc standin_cudart)

add_custom_command(OUTPUT builtin_exports.inc DEPENDS assay_kernels_cpu list_exports.cmake
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:assay_kernels_cpu>
          -DOUTPUT=builtin_exports.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/list_exports.cmake VERBATIM)
add_library(standin_builtins MODULE builtin_kernels.cc builtin_exports.inc)
target_include_directories(standin_builtins PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(standin_builtins PRIVATE assay_kernel_headers standin_cudart ${CMAKE_DL_LIBS})
set_target_properties(standin_builtins PROPERTIES OUTPUT_NAME assay_kernels_cuda
                      LIBRARY_OUTPUT_DIRECTORY ${prefix}/lib/assay)

add_library(standin_detectors MODULE detector_kernels.cc)
target_link_libraries(standin_detectors PRIVATE assay_kernel_headers standin_cudart)
set_target_properties(standin_detectors PROPERTIES OUTPUT_NAME assay_detectors
                      LIBRARY_OUTPUT_DIRECTORY ${prefix}/lib/assay)

configure_file(compute-sanitizer ${prefix}/tools/bin/compute-sanitizer COPYONLY)

# Copies, because assayd finds its parts from its own real path.
add_custom_target(standin_prefix ALL
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:assay> $<TARGET_FILE:assayd> ${prefix}/bin
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:assay_kernels_cpu> ${prefix}/lib/assay
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_BINARY_DIR}/include ${prefix}/include
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:assay_float_controls>
          $<TARGET_FILE:assay_torch_allocator> ${prefix}/lib/assay
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python
          ${prefix}/lib/assay/python
  VERBATIM)
add_dependencies(standin_prefix programs standin_runner standin_builtins standin_detectors
                 test_cuda_kernels test_cpu_kernels)
