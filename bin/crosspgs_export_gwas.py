#!/usr/bin/env python3
from crosspgs.steps.export_gwas import export_gwas
from crosspgs.task import run_task

run_task(export_gwas)
