#!/usr/bin/env python3
from crosspgs.steps.write_scores import write_scores
from crosspgs.task import run_task

run_task(write_scores)
