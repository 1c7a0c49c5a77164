"""Imports a framework once, and forks a runner for each message from the daemon.

A runner's descriptors 3 and 4 are its socket and its arena.
"""

from functools import partial

from . import frameworks, steps
from .fork_server import CONTROL_FD, ForkServer, say_ready, say_why_not


def serve_kernels(framework_name: str, device: str, environment: str) -> None:
    try:
        framework = frameworks.load(framework_name, device)
    except Exception as error:
        return say_why_not(framework_name, error)
    say_ready()
    ForkServer(CONTROL_FD, partial(steps.serve, framework, environment)).serve()
