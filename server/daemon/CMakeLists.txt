assay_add_subdirectories()
assay_library(assay_daemon PUBLIC assay_log assay_rpc assay_web
              PRIVATE assay_execution assay_kernel_tests CLI11::CLI11)
assay_program(assayd assay_daemon)
