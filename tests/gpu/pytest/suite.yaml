# Run with --leaks fail --poison.
suite: pytest
defaults:
  devices: cuda
tests:
  - name: index
    pytest: test_cuda.py::test_fault_of_an_index
    xfail: {reason: a device-side assertion that the test never waits for, check: crash}
  - name: stream
    pytest: test_cuda.py::test_fault_of_a_stream
    xfail: {reason: another stream stays current, check: state}
  - name: read
    pytest: test_cuda.py::test_fault_of_a_read
    xfail: {reason: it reads torch.empty, check: unwritten}
  - name: sound
    pytest: {paths: test_cuda.py, args: [-k, not fault]}
