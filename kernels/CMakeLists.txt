# The headers that kernels are written against.
add_library(assay_kernel_headers INTERFACE)
target_include_directories(assay_kernel_headers INTERFACE include)
target_link_libraries(assay_kernel_headers INTERFACE dlpack::dlpack)

# The daemon compiles uploaded kernels against the include/ beside its bin/.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/assay/*)
foreach(header IN LISTS headers)
  configure_file(${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
endforeach()
configure_file(${dlpack_INCLUDE_DIR}/dlpack/dlpack.h ${PROJECT_BINARY_DIR}/include/dlpack/dlpack.h
               COPYONLY)

function(assay_kernel_library name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE assay_kernel_headers)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
                        CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY Static)
endfunction()

assay_add_subdirectories()
