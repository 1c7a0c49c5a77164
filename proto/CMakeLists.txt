set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# assay_generate(TARGET [GRPC] PROTOS file...)
# Adds the generated code for .proto files, named without the extension, to TARGET.
function(assay_generate target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "" "PROTOS")
  set(root ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(proto IN LISTS arg_PROTOS)
    set(outputs ${generated}/${proto}.pb.cc ${generated}/${proto}.pb.h)
    set(flags --cpp_out=${generated})
    if(arg_GRPC)
      list(APPEND outputs ${generated}/${proto}.grpc.pb.cc ${generated}/${proto}.grpc.pb.h)
      list(APPEND flags --grpc_out=${generated}
                        --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(OUTPUT ${outputs} DEPENDS ${root}/${proto}.proto
      COMMAND protobuf::protoc -I ${root} ${flags} ${root}/${proto}.proto VERBATIM)
    target_sources(${target} PRIVATE ${outputs})
    set_source_files_properties(${outputs} PROPERTIES COMPILE_OPTIONS -w SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC ${generated})
endfunction()

# The API's messages.
assay_library(assay_proto PUBLIC assay_tensor protobuf::libprotobuf)
assay_generate(assay_proto PROTOS
  assay/v1/tensor assay/v1/suite assay/v1/result assay/v1/host assay/v1/job assay/v1/history)

# The service, which only the daemon's RPC layer and the client's connection need.
add_library(assay_service STATIC)
assay_generate(assay_service GRPC PROTOS assay/v1/service)
target_link_libraries(assay_service PUBLIC assay_proto gRPC::grpc++)

# The standard health service's messages, which reflection needs in order to describe it.
add_library(assay_health STATIC)
assay_generate(assay_health PROTOS grpc/health/v1/health)
target_link_libraries(assay_health PUBLIC protobuf::libprotobuf)

add_library(assay_daemon_wire STATIC)
assay_generate(assay_daemon_wire PROTOS wire/daemon)
target_link_libraries(assay_daemon_wire PUBLIC protobuf::libprotobuf)

# The runner's protocol.
add_library(assay_wire STATIC wire/channel.cc)
assay_generate(assay_wire PROTOS wire/runner)
target_link_libraries(assay_wire PUBLIC assay_base protobuf::libprotobuf)
assay_use_header_cache(assay_wire assay_headers)
