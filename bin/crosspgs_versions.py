#!/usr/bin/env python3
from crosspgs.steps.versions import versions
from crosspgs.task import run_task

run_task(versions)
