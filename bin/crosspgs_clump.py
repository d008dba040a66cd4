#!/usr/bin/env python3
"""Step 3 of the method: clump and threshold."""

from crosspgs.task import run_task

run_task("CLUMP")
