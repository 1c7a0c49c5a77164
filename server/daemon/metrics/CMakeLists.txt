assay_library(assay_metrics PUBLIC assay_workload PRIVATE prometheus-cpp::pull)
