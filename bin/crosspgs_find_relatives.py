#!/usr/bin/env python3
from crosspgs.steps.find_relatives import find_relatives
from crosspgs.task import run_task

run_task(find_relatives)
