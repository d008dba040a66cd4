#!/usr/bin/env python3
from crosspgs.steps.split import split_cohort
from crosspgs.task import run_task

run_task(split_cohort)
