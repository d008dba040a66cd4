#!/usr/bin/env python3
"""Step 6 of the method: build and validate absolute risks."""

from crosspgs.task import run_task

run_task("ASSESS_RISK")
