#!/usr/bin/env python3
from crosspgs.steps.correlate import correlate
from crosspgs.task import run_task

run_task(correlate)
