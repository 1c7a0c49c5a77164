assay_library(assay_spawn PUBLIC assay_base)
