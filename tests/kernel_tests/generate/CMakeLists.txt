assay_test(generate_test assay_generate assay_simd Random123::Random123)
