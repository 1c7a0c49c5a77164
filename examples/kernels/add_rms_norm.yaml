# An operator of your own: the test names no `op`, but declares the outputs and brings a reference.
# Outputs that are named like inputs are in place, unlike those of assay's own add_rms_norm.
suite: add_rms_norm
defaults:
  kernel: {cpu: add_rms_norm.cc, cuda: add_rms_norm.cu}
tests:
  - name: rows
    reference: add_rms_norm_reference.cc
    dtypes: [float16, bfloat16, float32]
    layouts: [contiguous, strided]
    attrs: {epsilon: 1e-6}
    dims: {M: [1, 5], N: {sweep: [1, 4100]}}
    inputs:
      x: {shape: [M, N]}
      residual: {shape: [M, N]}
      weight: {shape: [N], uniform: [0.5, 1.5]}
    outputs:
      x: {shape: [M, N]}
      residual: {shape: [M, N]}

  - name: refuses_a_vector
    inputs:
      x: {shape: [8]}
      residual: {shape: [8]}
      weight: {shape: [8]}
    outputs:
      x: {shape: [8]}
      residual: {shape: [8]}
    expect: {error: value_error}
