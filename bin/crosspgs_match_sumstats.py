#!/usr/bin/env python3
from crosspgs.steps.match_sumstats import match_sumstats
from crosspgs.task import run_task

run_task(match_sumstats)
