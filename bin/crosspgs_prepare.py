#!/usr/bin/env python3
from crosspgs.steps.prepare import prepare
from crosspgs.task import run_task

run_task(prepare)
