assay_library(assay_base
  PUBLIC absl::status absl::statusor absl::strings absl::function_ref fmt::fmt Threads::Threads
  PRIVATE OpenSSL::Crypto)
