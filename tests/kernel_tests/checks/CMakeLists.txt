assay_test(checks_test assay_checks)
