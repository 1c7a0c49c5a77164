// The code that reads untrusted bytes, as targets for libFuzzer and for seeded tests.
#ifndef ASSAY_TESTS_FUZZ_TARGETS_H_
#define ASSAY_TESTS_FUZZ_TARGETS_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace assay::fuzz {

struct Target {
  std::string_view name;
  // Whether the input was accepted. It aborts if a promise of the code under test does not hold.
  bool (*run)(std::string_view input);
  // Inputs that are accepted.
  std::vector<std::string> (*seeds)();
};

Target SuiteTarget();
Target NpyTarget();
Target SafetensorsTarget();
Target ElfTarget();
Target IncludesTarget();
Target ImportsTarget();
Target RequestTarget();
Target ReplyTarget();
Target PytestEventTarget();

inline auto AllTargets() {
  return std::array{SuiteTarget(),   NpyTarget(),      SafetensorsTarget(),
                    ElfTarget(),     IncludesTarget(), ImportsTarget(),
                    RequestTarget(), ReplyTarget(),    PytestEventTarget()};
}

void Require(bool holds, std::string_view promise);

// Suites that use every key which needs no other file.
std::vector<std::string> SampleSuites();

}  // namespace assay::fuzz

#endif  // ASSAY_TESTS_FUZZ_TARGETS_H_
