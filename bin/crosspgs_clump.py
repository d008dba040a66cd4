#!/usr/bin/env python3
from crosspgs.task import run_task

run_task("clump")
