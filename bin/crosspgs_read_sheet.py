#!/usr/bin/env python3
from crosspgs.steps.read_sheet import plan_studies
from crosspgs.task import run_task

run_task(plan_studies)
