# Each fault must fail on its check, and each correct kernel pass.
defaults:
  op: relu
  devices: cuda
  dtypes: float32
  inputs: {x: {shape: [257]}}
tests:
  - {name: triton, kernel: "python_corpus/relu.py:masked"}
  - name: partly_written
    kernel: python_corpus/relu.py:grid_rounded_down
    xfail: {check: unwritten, reason: the last block is dropped}
  - name: unmasked_store
    kernel: python_corpus/relu.py:unmasked_store
    xfail: {reason: a whole block is stored}
  - name: unmasked_load
    kernel: python_corpus/relu.py:unmasked_load
    modes: eager
    xfail: {reason: a whole block is loaded}
  - {name: autotuned, kernel: "python_faults.py:autotuned"}
  - name: synchronizes
    kernel: python_faults.py:synchronizes
    xfail: {modes: graph, check: capture, reason: it reads a value on the host}
  - name: leaves_a_stream
    kernel: python_faults.py:leaves_a_stream
    xfail: {check: state, reason: it leaves another stream current}
  - {name: gradient, op: silu, grad: true, kernel: "python_corpus/silu.py:gate_recomputed"}
  - name: random
    op: uniform
    attrs: {shape: [100000], min: 0, max: 1}
    inputs: {}
    kernel: python_faults.py:uniform
