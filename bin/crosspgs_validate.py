#!/usr/bin/env python3
"""Step 4 of the method: split-validate."""

from crosspgs.task import run_task

run_task("SPLIT_VALIDATE")
