assay_library(assay_spawn PUBLIC assay_base)
configure_file(hosts ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hosts COPYONLY)
