#!/usr/bin/env python3
from crosspgs.steps.simulate import simulate
from crosspgs.task import run_task

run_task(simulate)
