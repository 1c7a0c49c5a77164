#include "server/daemon/history/fingerprint.h"

#include <xxhash.h>

#include "proto/canonical.h"

namespace assay::daemon {
namespace {

uint64_t Chained(uint64_t hash, std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
}

// An option that is added later counts until it is cleared here, which errs towards "not alike".
v1::RunOptions WithoutSelection(v1::RunOptions options) {
  using Options = v1::RunOptions;
  for (const auto clear :
       {&Options::clear_devices, &Options::clear_dtypes, &Options::clear_modes,
        &Options::clear_filters, &Options::clear_shard, &Options::clear_host_shares,
        &Options::clear_only_cases, &Options::clear_except_cases, &Options::clear_repeat,
        &Options::clear_shuffle, &Options::clear_fail_fast, &Options::clear_keep_going,
        &Options::clear_allow_missing_devices, &Options::clear_large, &Options::clear_draws,
        &Options::clear_dumps}) {
    (options.*clear)();
  }
  return options;
}

// A container gets another name, and often another card of the same model, at each start.
v1::Environment WithoutIdentity(v1::Environment environment) {
  environment.clear_host();
  environment.clear_memory_bytes();
  for (v1::Gpu& gpu : *environment.mutable_gpus()) gpu.clear_uuid();
  return environment;
}

}  // namespace

int64_t NameHash(std::string_view name) { return static_cast<int64_t>(Chained(0, name)); }

std::map<std::string, int64_t> Fingerprints(const v1::Job& job, v1::JobSpec spec) {
  uint64_t shared = Chained(0, job.owner());
  shared = Chained(shared, SerializeCanonically(WithoutSelection(spec.options())));
  shared = Chained(shared, SerializeCanonically(WithoutIdentity(job.environment())));
  for (const v1::FileSet& headers : spec.header_sets())
    shared = Chained(shared, SerializeCanonically(headers));
  // The names of a program's cases do not tell their device.
  uint64_t with_devices = shared;
  for (const std::string& device : spec.options().devices())
    with_devices = Chained(with_devices, device);

  std::map<std::string, int64_t> fingerprints;
  for (v1::Suite& suite : *spec.mutable_suites()) {
    for (v1::Test& test : *suite.mutable_tests()) {
      test.clear_origin();
      if (test.has_pytest()) test.mutable_pytest()->clear_file_seconds();
      const uint64_t start = Chained(test.has_kernel() ? shared : with_devices, suite.name());
      fingerprints[suite.name() + "/" + test.name()] =
          static_cast<int64_t>(Chained(start, SerializeCanonically(test)));
    }
  }
  return fingerprints;
}

}  // namespace assay::daemon
