#include "client/commands/flag_groups.h"

#include "tensor/dtype.h"

namespace assay::client {

void AddTargetFlags(CLI::App& command, TargetFlags& flags) {
  command.add_option("SUITE", flags.paths, "Suite files, folders of them, or test_*.py files");
  Section add(command, kTargetHeading);
  CLI::Option* op = add.One("--op", flags.op, "OP", "Sweep this operator, with no suite file");
  KernelFlags& code = flags.kernel;
  CLI::Option* kernel = add.Many("--kernel", code.files, "FILE",
                                 "Your sources, a prebuilt library, or FILE.py[:NAME]")
                            ->allow_extra_args();
  add.Many("-D", code.defines, "NAME[=V]", "Define a macro")->needs(kernel);
  add.Many("-I", code.include_dirs, "DIR", "Look for headers or modules here too")->needs(kernel);
  add.List("--library", code.libraries, "NAME", "Link a toolkit library, such as cublas")
      ->needs(kernel);
  add.Many("--flag", code.flags, "FLAG", "Pass a flag to the compiler")->needs(kernel);
  add.One("--entry", code.entry, "NAME",
          "The kernel's function (default: assay_kernel; in Python, OP)")
      ->needs(kernel);
  add.One("--framework", code.framework, "torch|paddle|numpy",
          "torch, paddle or numpy (default: what the file imports)")
      ->needs(kernel);
  SweepFlags& sweep = flags.sweep;
  add.Many("--attr", sweep.attrs, "K=V", "Fix one of the operator's attributes");
  CLI::Option* dim = add.Many("--dim", sweep.dims, "NAME=N,N",
                              "Hold a dimension to these sizes; see assay ops OP");
  add.Many("--shape", sweep.shapes, "NxN", "Run one call, with this shape for the next input")
      ->excludes(dim);
  add.One("--in-place", sweep.in_place, "INPUT", "Give the output this input's memory")->needs(op);
  add.Switch("--grad", sweep.grad, "Judge the gradients too");
  add.One("--reference", sweep.reference, "FILE", "Take the right answer from FILE.py:NAME");
  add.One("--make-inputs", sweep.make_inputs, "FILE", "Take the inputs from FILE.py:NAME");
  add.One("--verify", sweep.verify, "FILE", "Have FILE.py:NAME judge the outputs");
  add.Switch("--builtin", flags.builtin, "Sweep every built-in kernel");
  add.One("--gtest", flags.gtest, "FILE", "Run a GoogleTest program; its arguments follow --");
  add.Many("--pytest", flags.pytest, "PATH", "Run pytest on these; its arguments follow --")
      ->expected(0, -1)
      ->allow_extra_args();
  add.Many("--env", flags.env, "K=V", "Set a variable for the program or for pytest");
  add.Many("--data", flags.data, "PATH", "Send a file or folder with them");
}

void AddCaseFlags(CLI::App& command, CaseFlags& flags) {
  std::string dtypes;
  for (const DType dtype : kAllDTypes) (dtypes += dtypes.empty() ? "" : "|") += Name(dtype);
  Section pick(command, "Which cases (lists take commas or repeat)");
  pick.List("--device", flags.devices, "cpu|cuda",
            "Only these devices, or cuda:N; each must be there");
  pick.List("--dtype", flags.dtypes, dtypes.c_str(), "Only these dtypes");
  pick.List("--mode", flags.modes, "eager|graph", "Only these modes");
  pick.List("--layouts", flags.layouts, "contiguous|offset|transposed|strided|broadcast|shared|all",
            "contiguous, offset, transposed, strided, broadcast, shared or all");
  pick.Many("--filter", flags.filters, "GLOB", "Only names that match; not split at commas");
  pick.One("--shard", flags.shard, "I/N", "Only the Ith of N parts, from 1");
  pick.Switch("--large", flags.large, "Add cases of more than 2^31 elements");

  CLI::Option* draw = pick.One("--draw", flags.draw, "N", "Only the Nth random call of --explore");
  if (command.get_name() == "run") {
    pick.One("--explore", flags.explore, "TIME", "Then go on with random calls for this long")
        ->excludes(draw);
  }

  Section how(command, "How to run them");
  how.One("--seed", flags.seed, "N", "Seed the data, or say random (default: 0)");
  how.One("--repeat", flags.repeat, "N", "Run each case N times, on fresh data");
  how.One("--compute", flags.compute, "tf32|float16|bfloat16",
          "The kernels compute in tf32, float16 or bfloat16");
  how.One("--python", flags.python, "NAME", "The host's Python environment; with no host, a path");
  how.Switch("--shuffle", flags.shuffle, "Run in an order that follows from the seed");
  how.Switch("--fail-fast", flags.fail_fast, "Skip what is left after the first failure");
  how.Switch("--keep-going", flags.keep_going,
             "A kernel that does not compile fails only its tests");
  how.One("--timeout", flags.timeout, "TIME", "Limit each case's launches, such as 30s");
  how.Switch("--sanitize", flags.sanitize, "Use ASan and UBSan, or compute-sanitizer");
  how.Switch("--isolate", flags.isolate, "Give each GoogleTest or pytest test its own process");
  how.One("--leaks", flags.leaks, "warn|fail|keep",
          "For a mode that a pytest test leaks (default: warn)");
  how.Switch("--poison", flags.poison, "Fill what PyTorch allocates under pytest with NaNs");
  how.Switch("--allow-missing-devices", flags.allow_missing_devices,
             "Do not exit 3 for a device that the host lacks");
}

void AddVerbose(CLI::App& command, ReportFlags& flags) {
  Section(command, kReportsHeading)
      .Switch("-v,--verbose", flags.verbose, "List every case and failure");
}

void AddReportFlags(CLI::App& command, ReportFlags& flags) {
  Section add(command, kReportsHeading);
  add.One("--junit", flags.junit, "FILE", "Write JUnit XML");
  add.One("--json", flags.json, "FILE", "Write every result as JSON");
  add.One("--html", flags.html, "FILE", "Write one self-contained page");
  add.One("--metrics-file", flags.metrics_file, "FILE", "Write figures for the node exporter");
  add.One("--summary", flags.summary, "FILE", "Write short Markdown for a pull request");
  add.Many("--known-failures", flags.known_failures, "RUN",
           "Do not exit 1 for what also failed in JOB, REPORT or LABEL=VALUE");
  add.Switch("--allow-empty", flags.allow_empty, "Exit 0 if no case matches, as in an empty shard");
  add.One("--min-passed", flags.min_passed, "N", "Exit 5 if fewer cases pass, such as 200 or 80%");
  CLI::Option* dump = add.One("--dump", flags.dump, "DIR", "Save the tensors of failed cases");
  add.Switch("--dump-all", flags.dump_all, "Save those of every case")->needs(dump);
  AddVerbose(command, flags);
}

void AddServerFlags(CLI::App& command, ServerFlags& flags) {
  Section add(command, kHostsHeading);
  add.List("--server", flags.addresses, "ADDRESS", "HOST, HOST:PORT or unix:PATH; one or several");
  if (command.get_option_no_throw("--list") != nullptr) {
    add.Switch("--each-host", flags.each_host, "Run every case on every host");
  }
  add.One("--token-file", flags.token_file, "FILE", "Send this bearer token");
  add.Switch("--tls", flags.tls, "Use TLS, and trust the system's authorities");
  add.One("--tls-ca", flags.tls_ca, "FILE", "Use TLS, and trust this authority");
  add.One("--tls-cert", flags.tls_cert, "FILE", "Present this client certificate");
  add.One("--tls-key", flags.tls_key, "FILE", "That certificate's key");
  add.One("--connect-timeout", flags.connect_timeout, "TIME",
          "Try this long for a first answer (default: 2s)");
  add.One("--reconnect-timeout", flags.reconnect_timeout, "TIME",
          "Wait for a lost host (default: 5m; 10s with others)");
}

}  // namespace assay::client
