assay_library(assay_base
  PUBLIC absl::status absl::statusor absl::strings absl::function_ref fmt::fmt Threads::Threads
  PRIVATE OpenSSL::Crypto)
# Apart, so that the Python runner does not load an OpenSSL beside the environment's own.
set_source_files_properties(sha256.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
