assay_library(assay_simd PRIVATE fmt::fmt Highway::Highway)
