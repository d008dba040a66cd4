#!/usr/bin/env python3
from crosspgs.steps.check_sumstats import check_sumstats
from crosspgs.task import run_task

run_task(check_sumstats)
