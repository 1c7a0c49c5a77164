"""The Python half of a runner. libassay_runner.so calls it in the steps of steps.py."""
