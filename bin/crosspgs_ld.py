#!/usr/bin/env python3
from crosspgs.steps.ld import build_ld
from crosspgs.task import run_task

run_task(build_ld)
