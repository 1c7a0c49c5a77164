# assay_add_test(TARGET [NAME name] [DEVICE cpu|cuda|cuda:N] [WORKING_DIRECTORY folder]
#                [FLAGS flag...] [ARGS argument...])
#
# Adds a CTest test that runs the GoogleTest program TARGET through `assay run --gtest`. It goes to
# the daemon that ASSAY_SERVER or assay.toml names when ctest runs, or else to a private one.
# FLAGS are for `assay run`, and ARGS for the program. The cache variable ASSAY_PROGRAM is the client.
include_guard(GLOBAL)

function(assay_add_test target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;DEVICE;WORKING_DIRECTORY" "FLAGS;ARGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "assay_add_test: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  # Installed, this file lies in lib/cmake/assay/.
  find_program(ASSAY_PROGRAM assay HINTS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin REQUIRED
               DOC "assay's client")
  if(NOT DEFINED arg_NAME)
    set(arg_NAME ${target})
  endif()
  if(NOT DEFINED arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  if(DEFINED arg_DEVICE)
    list(APPEND arg_FLAGS --device ${arg_DEVICE})
  endif()
  if(DEFINED arg_ARGS)
    list(PREPEND arg_ARGS --)
  endif()
  add_test(NAME ${arg_NAME}
           COMMAND ${ASSAY_PROGRAM} run --no-defaults --gtest $<TARGET_FILE:${target}>
                   ${arg_FLAGS} ${arg_ARGS}
           WORKING_DIRECTORY ${arg_WORKING_DIRECTORY})
  set_tests_properties(${arg_NAME} PROPERTIES LABELS assay)
endfunction()
