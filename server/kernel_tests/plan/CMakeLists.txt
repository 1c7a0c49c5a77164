assay_library(assay_plan PUBLIC assay_workload assay_ops
              PRIVATE assay_distribution assay_generate assay_stage)
