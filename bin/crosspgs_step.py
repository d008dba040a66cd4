#!/usr/bin/env python3
import sys

from crosspgs.task import run_task

run_task(sys.argv.pop(1))
