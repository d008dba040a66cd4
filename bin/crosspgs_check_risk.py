#!/usr/bin/env python3
from crosspgs.steps.check_risk import check_risk
from crosspgs.task import run_task

run_task(check_risk)
