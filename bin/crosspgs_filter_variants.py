#!/usr/bin/env python3
from crosspgs.steps.filter_variants import filter_variants
from crosspgs.task import run_task

run_task(filter_variants)
