assay_library(assay_history PUBLIC assay_store PRIVATE assay_daemon_wire assay_log assay_report xxhash::xxhash)
