"""The Python half of a runner. The C++ half, libassay_runner.so, calls it in the steps of steps.py."""
