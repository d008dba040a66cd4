#!/usr/bin/env python3
from crosspgs.steps.survey import survey_file
from crosspgs.task import run_task

run_task(survey_file)
