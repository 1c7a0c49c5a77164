# assay run swiglu.yaml    # with no GPU, add --device cpu
tests:
  - name: fused
    kernel: swiglu.py:swiglu
    reference: swiglu.py:reference
    dtypes: [float16, bfloat16, float32]
    dims: {M: [1, 33], N: sweep}
    inputs:
      gate: {shape: [M, N], normal: [0, 3]}
      up: {shape: [M, N]}
