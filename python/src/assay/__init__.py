"""Test a kernel from Python: `assay.check(my_softmax, op="softmax")`."""

from ._check import Result, check

__all__ = ["Result", "check"]
