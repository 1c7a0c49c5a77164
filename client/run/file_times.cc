#include "client/run/file_times.h"

#include <algorithm>
#include <future>
#include <map>
#include <set>
#include <tuple>

#include "proto/verdicts.h"

namespace assay::client {
namespace {

constexpr int kMostJobsListed = 200;
constexpr int kMostJobsRead = 5;
// No more jobs are read once they have had as many.
constexpr int64_t kMostResultsRead = 100'000;

// A run of part of a file says less about it than one of all, so the one with more tests counts,
// and then the later one.
struct FileTime {
  int64_t tests = 0;
  int64_t when = 0;
  double seconds = 0;

  auto operator<=>(const FileTime&) const = default;
};
// By suite, test and file.
using FileTimes = std::map<std::tuple<std::string, std::string, std::string>, FileTime>;

void KeepBest(const FileTimes& more, FileTimes& times) {
  for (const auto& [key, time] : more) times[key] = std::max(times[key], time);
}

FileTimes TimesIn(Connection& host, const v1::Job& job) {
  FileTimes times;
  const absl::Status read = host.ResultsSoFar(job, [&](const Results& results) {
    for (const v1::CaseResult& result : results) {
      const bool is_repetition = result.name().find("/repeat=") != std::string::npos;
      if (result.file().empty() || result.attempts() == 0 || is_repetition) continue;
      FileTime& time = times[{result.suite(), result.test(), result.file()}];
      time = {time.tests + 1, job.create_time().seconds(),
              time.seconds + result.timings().launch_seconds()};
    }
  });
  return read.ok() ? times : FileTimes();
}

FileTimes TimesOn(Connection& host, const std::set<std::string>& suites) {
  FileTimes times;
  int jobs = 0;
  int64_t results = 0;
  const auto is_wanted = [&](const std::string& suite) { return suites.contains(suite); };
  for (const v1::Job& job : host.ListJobs(kMostJobsListed).value_or(std::vector<v1::Job>())) {
    if (job.state() != v1::JOB_STATE_FINISHED || std::ranges::none_of(job.suite_names(), is_wanted))
      continue;
    KeepBest(TimesIn(host, job), times);
    results += Total(job.counts());
    if (++jobs == kMostJobsRead || results >= kMostResultsRead) break;
  }
  return times;
}

}  // namespace

void AddFileTimes(const std::vector<Connection*>& hosts, v1::JobSpec& spec) {
  std::set<std::string> suites;
  for (const v1::Suite& suite : spec.suites()) {
    if (std::ranges::any_of(suite.tests(), &v1::Test::has_pytest)) suites.insert(suite.name());
  }
  if (suites.empty()) return;
  std::vector<std::future<FileTimes>> answers;
  answers.reserve(hosts.size());
  for (Connection* host : hosts) {
    answers.push_back(std::async(std::launch::async, TimesOn, std::ref(*host), std::cref(suites)));
  }
  FileTimes times;
  for (auto& answer : answers) KeepBest(answer.get(), times);
  for (v1::Suite& suite : *spec.mutable_suites()) {
    for (v1::Test& test : *suite.mutable_tests()) {
      for (const v1::File& file : test.pytest().files()) {
        const auto time = times.find({suite.name(), test.name(), file.path()});
        if (time == times.end()) continue;
        (*test.mutable_pytest()->mutable_file_seconds())[file.path()] = time->second.seconds;
      }
    }
  }
}

}  // namespace assay::client
