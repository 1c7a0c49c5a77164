assay_library(assay_workload PUBLIC assay_proto assay_wire absl::flat_hash_set PRIVATE xxhash::xxhash)
