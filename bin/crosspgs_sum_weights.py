#!/usr/bin/env python3
from crosspgs.steps.sum_weights import sum_weights
from crosspgs.task import run_task

run_task(sum_weights)
