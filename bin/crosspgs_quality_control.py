#!/usr/bin/env python3
from crosspgs.steps.quality_control import control_quality
from crosspgs.task import run_task

run_task(control_quality)
