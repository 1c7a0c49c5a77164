assay_library(assay_report_files PUBLIC assay_report PRIVATE absl::time pugixml::pugixml)
