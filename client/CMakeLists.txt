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

assay_add_subdirectories()
assay_program(assay assay_commands)
assay_link_archives(assay)
