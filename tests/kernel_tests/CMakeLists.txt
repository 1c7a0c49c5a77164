assay_add_subdirectories()
