assay_library(assay_ops RECURSE PUBLIC assay_tensor PRIVATE assay_simd Eigen3::Eigen)
# Unoptimized, GCC cannot pass Eigen's prefetch hints as constants.
set_source_files_properties(walk/multiply.cc PROPERTIES COMPILE_OPTIONS -O2)
