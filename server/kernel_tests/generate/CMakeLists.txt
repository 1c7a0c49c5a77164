assay_library(assay_generate PUBLIC assay_ops PRIVATE assay_simd Highway::Highway)
# Unoptimized, GCC cannot pass Highway's rotation count to AVX-512 as a constant.
set_source_files_properties(draws.cc PROPERTIES COMPILE_OPTIONS -O2)
