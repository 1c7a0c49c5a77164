assay_library(assay_distribution PUBLIC assay_ops assay_proto
  PRIVATE assay_simd BoostMath::BoostMath Highway::Highway)
