# `./dev fuzz` builds the same targets with libFuzzer.
assay_test(fuzz_test assay_plan assay_pool assay_pytest assay_suite assay_wire)
target_sources(fuzz_test PRIVATE
  client_targets.cc daemon_targets.cc libfuzzer_entry.cc message_edits.cc targets.cc)
