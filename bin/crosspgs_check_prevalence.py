#!/usr/bin/env python3
from crosspgs.steps.check_prevalence import check_prevalence
from crosspgs.task import run_task

run_task(check_prevalence)
