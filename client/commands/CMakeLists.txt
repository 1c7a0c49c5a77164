assay_library(assay_commands PUBLIC assay_run assay_suite PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
assay_embed(assay_commands kKernelCcIn ${PROJECT_SOURCE_DIR}/kernels/templates/kernel.cc.in)
assay_embed(assay_commands kKernelCuIn ${PROJECT_SOURCE_DIR}/kernels/templates/kernel.cu.in)
assay_embed(assay_commands kKernelPyIn ${PROJECT_SOURCE_DIR}/kernels/templates/kernel.py.in)
# CLI11 is slow to compile at -O2, and at -O0 it adds milliseconds to every command.
set_source_files_properties(command_line.cc flag_groups.cc settables.cc
                            PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
