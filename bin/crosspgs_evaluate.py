#!/usr/bin/env python3
from crosspgs.steps.evaluate import evaluate
from crosspgs.task import run_task

run_task(evaluate)
