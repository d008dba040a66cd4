#!/usr/bin/env python3
from crosspgs.steps.plan_run import plan_run
from crosspgs.task import run_task

run_task(plan_run)
