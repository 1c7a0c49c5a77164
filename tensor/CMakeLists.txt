assay_library(assay_tensor PUBLIC assay_base PRIVATE assay_simd)
assay_add_subdirectories()
