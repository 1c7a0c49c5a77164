assay_test(tensor_test assay_tensor)
