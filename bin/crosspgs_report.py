#!/usr/bin/env python3
from crosspgs.steps.report import write_report
from crosspgs.task import run_task

run_task(write_report)
