#!/usr/bin/env python3
"""Any step that has no script of its own: crosspgs_step.py NAME."""

import sys

from crosspgs.task import run_task

run_task(sys.argv.pop(1))
