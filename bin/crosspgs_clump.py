#!/usr/bin/env python3
from crosspgs.steps.clump import clump_fold
from crosspgs.task import run_task

run_task(clump_fold)
