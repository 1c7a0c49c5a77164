# Loading gRPC, Protobuf and Abseil as some fifty shared libraries takes 13 ms, which every command
# and every new runner would pay. The daemon faces the network and starts once, so it keeps them
# shared and gets the system's security updates. OpenSSL is always shared.

# Links PROGRAM with the static archives of those libraries, if the system has them all.
function(assay_link_archives program)
  # mold takes a symbol from the first library that has it, wherever the code that needs it stands.
  if(NOT ASSAY_STATIC_LIBRARIES OR NOT HAVE_MOLD OR ASSAY_SANITIZE)
    return()
  endif()
  get_target_property(shared gRPC::grpc++ LOCATION)
  cmake_path(GET shared PARENT_PATH folder)
  set(archives grpc++ grpc gpr upb address_sorting protobuf absl_base)
  list(TRANSFORM archives REPLACE ".+" "${folder}/lib\\0.a")
  foreach(archive IN LISTS archives)
    if(NOT EXISTS ${archive})
      return()
    endif()
  endforeach()
  file(GLOB abseil ${folder}/libabsl_*.a)
  target_link_options(${program} PRIVATE ${archives} ${abseil} LINKER:--gc-sections)
endfunction()
