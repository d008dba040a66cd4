#!/usr/bin/env python3
from crosspgs.steps.gwas import run_gwas
from crosspgs.task import run_task

run_task(run_gwas)
