"""Starts a fork server. Only assayd runs this: start.py FRAMEWORK cpu|cuda ENVIRONMENT-NAME"""

import sys

from assay_runner.fork_server import main

main(*sys.argv[1:])
