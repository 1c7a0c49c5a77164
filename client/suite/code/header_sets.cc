#include "client/suite/code/header_sets.h"

#include <absl/container/flat_hash_map.h>

#include <map>
#include <vector>

namespace assay::client {
namespace {

std::vector<v1::KernelCode*> KernelsOf(v1::JobSpec& spec) {
  std::vector<v1::KernelCode*> kernels;
  for (v1::Suite& suite : *spec.mutable_suites()) {
    for (v1::Test& test : *suite.mutable_tests()) {
      if (!test.has_kernel()) continue;
      v1::KernelTest& kernel = *test.mutable_kernel();
      for (v1::KernelCode& code : *kernel.mutable_kernels()) kernels.push_back(&code);
      if (kernel.has_reference()) kernels.push_back(kernel.mutable_reference());
      if (kernel.has_make_inputs()) kernels.push_back(kernel.mutable_make_inputs());
      if (kernel.has_verify()) kernels.push_back(kernel.mutable_verify());
    }
  }
  return kernels;
}

}  // namespace

void ShareHeaders(v1::JobSpec& spec) {
  constexpr size_t kSmallJobBytes = 4 << 20;
  if (spec.ByteSizeLong() <= kSmallJobBytes) return;

  // By path and digest.
  using Header = std::pair<std::string_view, std::string_view>;
  const std::vector<v1::KernelCode*> kernels = KernelsOf(spec);
  absl::flat_hash_map<Header, std::vector<size_t>> users;
  for (size_t i = 0; i < kernels.size(); ++i) {
    for (const v1::File& file : kernels[i]->headers())
      users[{file.path(), file.digest()}].push_back(i);
  }
  // The headers that have the same users form a set.
  std::map<std::vector<size_t>, std::vector<Header>> sets;
  for (auto& [header, its_users] : users) sets[std::move(its_users)].push_back(header);

  for (auto& [its_users, headers] : sets) {
    for (const size_t user : its_users) kernels[user]->add_header_sets(spec.header_sets_size());
    v1::FileSet& set = *spec.add_header_sets();
    std::ranges::sort(headers);
    for (const auto& [path, digest] : headers) {
      v1::File& file = *set.add_files();
      file.set_path(std::string(path));
      file.set_digest(std::string(digest));
    }
  }
  for (v1::KernelCode* code : kernels)
    google::protobuf::RepeatedPtrField<v1::File>().Swap(code->mutable_headers());
}

}  // namespace assay::client
