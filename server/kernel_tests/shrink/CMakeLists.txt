assay_library(assay_shrink PUBLIC assay_judge)
