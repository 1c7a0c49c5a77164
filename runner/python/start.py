"""Starts a fork server. Only assayd runs this: start.py ROLE cpu|cuda ENVIRONMENT-NAME

ROLE is a framework whose kernels are to run, or else "pytest" or "pytest+torch".
"""

import sys

# `multiprocessing` imports this file again in the processes that it spawns.
if __name__ == "__main__":
    role, *rest = sys.argv[1:]
    if role.startswith("pytest"):
        from assay_pytest.server import serve_tests

        serve_tests(role)
    else:
        from assay_runner.server import serve_kernels

        serve_kernels(role, *rest)
