add_executable(assay_fake_runner fake_runner.cc)
set_target_properties(assay_fake_runner PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(assay_fake_runner PRIVATE assay_wire)

assay_test(host_test assay_compile assay_pool)
add_dependencies(host_test assay_fake_runner)
set_source_files_properties(pool_test.cc PROPERTIES COMPILE_DEFINITIONS
                            ASSAY_FAKE_RUNNER="${PROJECT_BINARY_DIR}/tests/bin/assay_fake_runner")
