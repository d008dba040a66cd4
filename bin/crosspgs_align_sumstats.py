#!/usr/bin/env python3
from crosspgs.steps.align_sumstats import align_sumstats
from crosspgs.task import run_task

run_task(align_sumstats)
