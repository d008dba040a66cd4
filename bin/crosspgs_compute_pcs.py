#!/usr/bin/env python3
from crosspgs.steps.compute_pcs import compute_pcs
from crosspgs.task import run_task

run_task(compute_pcs)
