#!/usr/bin/env python3
from crosspgs.steps.halves import split_by_half
from crosspgs.task import run_task

run_task(split_by_half)
