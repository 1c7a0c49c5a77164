assay_library(assay_ops RECURSE PUBLIC assay_tensor assay_simd PRIVATE OpenBLAS::OpenBLAS)
# Nothing reads the exception flags, and keeping them right would stop a select from vectorizing.
target_compile_options(assay_ops PRIVATE -fno-trapping-math)
