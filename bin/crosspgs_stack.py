#!/usr/bin/env python3
from crosspgs.steps.stack import stack_folds
from crosspgs.task import run_task

run_task(stack_folds)
