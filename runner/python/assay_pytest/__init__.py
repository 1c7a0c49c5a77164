"""Runs pytest for the daemon. server/program_tests/pytest/ is the other end.

There are three generations of processes:

- The server has imported pytest, and perhaps PyTorch. It serves all jobs of one owner.
- A session is a fork of it that has collected one job's tests.
- A fork of the session runs some of those tests.

A session that cannot be forked ends, and each new one then runs some tests itself.
"""
