assay_library(assay_rpc PUBLIC assay_access assay_jobs assay_service
              PRIVATE assay_daemon_wire assay_health assay_log gRPC::grpc++_reflection)
