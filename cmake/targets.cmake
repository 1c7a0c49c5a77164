# One target for each folder, made from the sources in it.

# Parsing the libraries' headers takes most of a small file's compile time, so it is done once.
function(assay_header_cache name)
  set(source ${PROJECT_BINARY_DIR}/${name}.cc)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT ${source})
  target_link_libraries(${name} PRIVATE absl::statusor fmt::fmt protobuf::libprotobuf)
  set(map_header map_field.h)
  if(Protobuf_VERSION VERSION_LESS 4)
    set(map_header map_field_inl.h)
  endif()
  target_precompile_headers(${name} PRIVATE
    <algorithm> <array> <chrono> <cmath> <complex> <condition_variable> <filesystem> <functional>
    <map> <memory> <mutex> <optional> <span> <stop_token> <string> <thread> <variant> <vector>
    <absl/status/statusor.h> <fmt/format.h> <google/protobuf/duration.pb.h>
    <google/protobuf/${map_header}> <google/protobuf/timestamp.pb.h> ${ARGN})
endfunction()
assay_header_cache(assay_headers)

function(assay_use_header_cache target cache)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${cache})
  endif()
endfunction()

# With CMAKE_UNITY_BUILD, compiles each folder's sources as one unit, as the linter reads them.
function(assay_unit_per_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} per_target REGEX "foreach_target.h") # Highway includes these again.
    if(NOT per_target)
      cmake_path(GET source PARENT_PATH folder)
      string(MAKE_C_IDENTIFIER "in_${folder}" group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# assay_library(NAME [RECURSE] [EXCLUDE file...] [PUBLIC dependency...] [PRIVATE dependency...])
# A static library of the current folder's .cc files, other than main.cc.
function(assay_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RECURSE" "" "EXCLUDE;PUBLIC;PRIVATE")
  set(glob GLOB)
  if(arg_RECURSE)
    set(glob GLOB_RECURSE)
  endif()
  file(${glob} sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
  list(REMOVE_ITEM sources main.cc ${arg_EXCLUDE})
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${arg_PUBLIC})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  assay_use_header_cache(${name} assay_headers)
  assay_unit_per_folder(${name} ${sources})
endfunction()

# assay_program(NAME dependency...)
# A program in bin/, from the current folder's main.cc.
function(assay_program name)
  add_executable(${name} main.cc)
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(programs ${name})
  assay_use_header_cache(${name} assay_headers)
endfunction()

# assay_python_files(NAME FOLDER)
# Copies the Python files below FOLDER into lib/assay/python/.
function(assay_python_files name folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.py)
  set(copies "")
  foreach(file IN LISTS files)
    set(copy ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/${file})
    add_custom_command(OUTPUT ${copy} DEPENDS ${folder}/${file}
      COMMAND ${CMAKE_COMMAND} -E copy ${folder}/${file} ${copy} VERBATIM)
    list(APPEND copies ${copy})
  endforeach()
  add_custom_target(${name} ALL DEPENDS ${copies})
  add_dependencies(programs ${name})
endfunction()

# Adds each folder here that has a CMakeLists.txt.
function(assay_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Gives TARGET the header "embedded/FILE_NAME.h", which holds the file's text as CONSTANT.
function(assay_embed target constant file)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT embedded/${name}.h @ONLY
       CONTENT "inline constexpr char @constant@[] = R\"embedded(@text@)embedded\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
