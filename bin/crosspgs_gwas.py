#!/usr/bin/env python3
"""Step 2 of the method: run each fold's training GWAS."""

from crosspgs.task import run_task

run_task("GWAS")
