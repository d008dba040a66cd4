#!/usr/bin/env python3
"""Step 5 of the method: stack the folds."""

from crosspgs.task import run_task

run_task("STACK")
