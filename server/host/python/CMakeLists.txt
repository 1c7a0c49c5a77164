assay_library(assay_python PUBLIC assay_compile assay_pool PRIVATE nlohmann_json::nlohmann_json)
