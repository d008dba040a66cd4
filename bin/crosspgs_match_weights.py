#!/usr/bin/env python3
from crosspgs.steps.match_weights import match_weights
from crosspgs.task import run_task

run_task(match_weights)
