assay_add_subdirectories()
assay_library(assay_host PUBLIC assay_compile assay_pool assay_python)
