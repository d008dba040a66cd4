#!/usr/bin/env python3
from crosspgs.steps.validate import validate_fold
from crosspgs.task import run_task

run_task(validate_fold)
