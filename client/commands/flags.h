// What the command line said, before any of it is checked.
#ifndef ASSAY_CLIENT_COMMANDS_FLAGS_H_
#define ASSAY_CLIENT_COMMANDS_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "client/suite/suite_loader.h"

namespace assay::client {

using Words = std::vector<std::string>;

// What assay.toml says about the hosts. It may have come with a checkout.
struct ProjectHosts {
  std::string file;
  Words addresses;
  bool tls = false;
  std::string tls_ca;
  std::string connect_timeout;
  std::string reconnect_timeout;
};

// Holds only what the flags said. `Hosts` falls back on the ASSAY_* variables, and then on
// `project`.
struct ServerFlags {
  ProjectHosts project;
  Words addresses;
  std::string token_file;
  bool tls = false;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string connect_timeout;
  std::string reconnect_timeout;
  bool each_host = false;
};

// What to test.
struct TargetFlags {
  Words paths;
  std::string op;
  KernelFlags kernel;
  SweepFlags sweep;
  bool builtin = false;
  std::string gtest;
  // With no path, the flag gives one empty word.
  Words pytest;
  Words env;
  Words data;
  // What follows "--".
  Words rest;
};

// Which cases to run, and how.
struct CaseFlags {
  Words devices;
  Words dtypes;
  Words modes;
  Words layouts;
  Words filters;
  std::string seed = "0";
  std::string shard;
  std::string timeout;
  std::string compute;
  std::string explore;
  std::string python;
  std::string leaks = "warn";
  std::optional<int64_t> draw;
  int repeat = 1;
  bool shuffle = false;
  bool fail_fast = false;
  bool allow_missing_devices = false;
  bool large = false;
  bool sanitize = false;
  bool isolate = false;
  bool poison = false;
  bool keep_going = false;
};

struct ReportFlags {
  std::string junit;
  std::string json;
  std::string html;
  std::string metrics_file;
  std::string dump;
  std::string summary;
  std::string min_passed;
  Words known_failures;
  bool allow_empty = false;
  bool dump_all = false;
  bool verbose = false;

  // The report files that were asked for.
  Words Files() const {
    Words files = {json, junit, html, metrics_file, summary};
    std::erase(files, "");
    return files;
  }
};

struct BenchFlags {
  bool enabled = false;
  Words against;
  std::string baseline;
  std::string max_slowdown = "5%";
};

struct Flags {
  ServerFlags server;
  TargetFlags target;
  CaseFlags cases;
  ReportFlags reports;
  BenchFlags bench;

  // The command's own positional arguments, such as JOB and CASE.
  std::string first;
  std::string second;
  bool list = false;
  bool failed = false;
  bool keep_tensors = false;
  bool prometheus = false;
  int limit = 20;
  Words labels;
  Words states;
  bool json = false;
  bool exit_code = false;
  bool no_config = false;
  bool no_defaults = false;
  // assay.toml has defaults, which a replay command must do without.
  bool project_has_defaults = false;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_FLAGS_H_
