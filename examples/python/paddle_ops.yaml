# Each case runs in dynamic mode (`eager`) and as a static program (`graph`).
defaults:
  kernel: paddle_ops.py
  dtypes: [float32, float64]
tests:
  - name: gather
    op: gather
    grad: true
    inputs:
      x: {shape: [1000, 128], uniform: [0, 1]}
      index: {shape: [100], integers: [0, 1000]}

  - name: atleast_1d
    op: atleast_1d
    inputs: &ranks {scalar: {shape: []}, vector: {shape: [3]}, matrix: {shape: [2, 3]}}
  - {name: atleast_2d, op: atleast_2d, inputs: *ranks}
  - {name: atleast_3d, op: atleast_3d, inputs: *ranks}

  - name: uniform
    op: uniform
    dtypes: [bfloat16, float32, float64]
    attrs: {shape: [1000, 784], min: -5, max: 10}
    xfail: {dtypes: bfloat16, check: distribution, reason: Paddle 3.3.1 rounds some draws up to max}

  - name: normal
    op: normal
    attrs: {shape: [1000, 784]}
    inputs: {mean: 1.0, std: 0.5}

  - name: softmax
    op: softmax
    inputs: {x: [0, -100]}
    xfail: {check: values, reason: Paddle 3.3.1 clips the logits at -64}
