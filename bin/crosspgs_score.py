#!/usr/bin/env python3
from crosspgs.steps.score import score_files
from crosspgs.task import run_task

run_task(score_files)
