# One case, for speed.py to repeat and count in cases a second.
tests:
  - name: gather
    op: gather
    devices: cuda
    modes: eager
    inputs:
      x: {shape: [10, 20]}
      index: {shape: [3], integers: [0, 10]}
