assay_library(assay_plan PUBLIC assay_workload assay_ops assay_stage
              PRIVATE assay_distribution assay_generate)
