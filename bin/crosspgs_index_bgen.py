#!/usr/bin/env python3
from crosspgs.steps.index_bgen import index_bgen
from crosspgs.task import run_task

run_task(index_bgen)
