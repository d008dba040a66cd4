#!/usr/bin/env python3
from crosspgs.steps.validate_risk import validate_risk
from crosspgs.task import run_task

run_task(validate_risk)
