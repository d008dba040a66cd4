#!/usr/bin/env python3
from crosspgs.steps.score_weights import score_weights
from crosspgs.task import run_task

run_task(score_weights)
