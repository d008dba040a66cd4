#!/usr/bin/env python3
"""Step 1 of the method: split the cohort into folds."""

from crosspgs.task import run_task

run_task("SPLIT_FOLDS")
