assay_library(assay_suite RECURSE PUBLIC assay_proto
  PRIVATE absl::flat_hash_map absl::time nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
