assay_library(assay_gtest PUBLIC assay_program_tests PRIVATE pugixml::pugixml)
