#!/usr/bin/env python3
from crosspgs.steps.describe_gwas import describe_gwas
from crosspgs.task import run_task

run_task(describe_gwas)
