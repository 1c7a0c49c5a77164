# Two components: `client`, with what a kernel's author builds against, and `daemon`. The daemon
# finds its parts from its own path, so the folders are fixed and the whole can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS assay RUNTIME DESTINATION bin COMPONENT client)
install(DIRECTORY kernels/include/assay DESTINATION include COMPONENT client)
install(DIRECTORY proto/assay DESTINATION share/assay/proto COMPONENT client)
install(DIRECTORY examples/suites examples/kernels examples/python
        DESTINATION share/assay/examples COMPONENT client PATTERN __pycache__ EXCLUDE)
install(FILES docs/suite.schema.json DESTINATION share/assay COMPONENT client)
install(FILES LICENSE README.md DESTINATION share/doc/assay COMPONENT client)
install(DIRECTORY docs DESTINATION share/doc/assay COMPONENT client)

write_basic_package_version_file(assayConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES cmake/assayConfig.cmake cmake/AssayAddTest.cmake
              ${PROJECT_BINARY_DIR}/assayConfigVersion.cmake
        DESTINATION lib/cmake/assay COMPONENT client)

set(completions ${PROJECT_BINARY_DIR}/completions)
set(shells bash zsh fish)
set(completion_files bash-completion/completions/assay zsh/vendor-completions/_assay
                     fish/vendor_completions.d/assay.fish)
foreach(shell file IN ZIP_LISTS shells completion_files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${completions}/${folder})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:assay>\" completion ${shell}
                  OUTPUT_FILE \"${completions}/${file}\" COMMAND_ERROR_IS_FATAL ANY)"
          COMPONENT client)
endforeach()
install(DIRECTORY ${completions}/ DESTINATION share COMPONENT client)

set(kernel_libraries assay_kernels_cpu)
if(ASSAY_HAS_CUDA)
  list(APPEND kernel_libraries assay_kernels_cuda assay_detectors)
endif()
install(TARGETS assayd assay-runner assay_runner assay_float_controls assay_torch_allocator
        ${kernel_libraries}
        RUNTIME DESTINATION bin COMPONENT daemon
        LIBRARY DESTINATION lib/assay COMPONENT daemon)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hosts DESTINATION lib/assay COMPONENT daemon)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include COMPONENT daemon)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python DESTINATION lib/assay COMPONENT daemon
        PATTERN __pycache__ EXCLUDE)
