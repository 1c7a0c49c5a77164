#include "server/program_tests/words_check.h"

#include "base/text.h"
#include "server/workload/upload_check.h"

namespace assay::program_tests {

absl::Status CheckWords(const google::protobuf::RepeatedPtrField<std::string>& args,
                        const google::protobuf::Map<std::string, std::string>& env) {
  constexpr size_t kMostBytes = 100'000;
  constexpr int kMostWords = 1000;
  size_t bytes = 0;
  for (const std::string& argument : args) {
    if (argument.find('\0') != std::string::npos) return InvalidArgument("args: one has a NUL");
    bytes += argument.size();
  }
  for (const auto& [name, value] : env) {
    if (!IsIdentifier(name)) {
      return InvalidArgument("env: \"{}\" is not a variable's name", Printable(name));
    }
    if (value.find('\0') != std::string::npos) return InvalidArgument("env: {} has a NUL", name);
    bytes += name.size() + value.size();
  }
  if (bytes <= kMostBytes && args.size() + std::ssize(env) <= kMostWords) {
    return absl::OkStatus();
  }
  return ResourceExhausted("args: with `env`, they may be {} words and {} bytes at most",
                           Grouped(kMostWords), Grouped(kMostBytes));
}

}  // namespace assay::program_tests
