#!/usr/bin/env python3
from crosspgs.steps.compile import compile_kernels
from crosspgs.task import run_task

run_task(compile_kernels)
