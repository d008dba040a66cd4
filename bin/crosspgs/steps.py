"""Where each step of the pipeline lives. A task imports only its own."""

from collections.abc import Callable
from pkgutil import resolve_name

STEPS = {
    "align_sumstats": "external.steps.align:align_sumstats",
    "check_prevalence": "traits.check_prevalence:check_prevalence",
    "check_risk": "risk.check_step:check_risk",
    "check_sumstats": "external.steps.check:check_sumstats",
    "clump": "methods.step:clump_fold",
    "compile": "kernels.compile:compile_kernels",
    "compute_pcs": "population.steps.compute_pcs:compute_pcs",
    "correlate": "validation.steps.correlate:correlate",
    "describe_gwas": "gwas.steps.describe:describe_gwas",
    "evaluate": "validation.steps.evaluate:evaluate",
    "export_gwas": "gwas.steps.export:export_gwas",
    "find_relatives": "population.steps.find_relatives:find_relatives",
    "gwas": "gwas.steps.run:run_gwas",
    "halves": "population.steps.halves:split_by_half",
    "index_bgen": "genotypes.formats.index_step:index_bgen",
    "ld": "ld.step:build_ld",
    "list_saved_models": "risk.list_step:list_saved_models",
    "match_sumstats": "external.steps.match:match_sumstats",
    "match_weights": "weights.steps.match:match_weights",
    "plan_run": "population.steps.plan_run:plan_run",
    "prepare": "cohort.prepare:prepare",
    "quality_control": "population.steps.quality_control:control_quality",
    "read_sheet": "external.steps.read_sheet:plan_studies",
    "report": "report.page:write_report",
    "score": "scoring.step:score_files",
    "score_weights": "weights.steps.score:score_weights",
    "simulate": "simulation.toy:simulate",
    "split": "population.steps.split:split_cohort",
    "stack": "validation.steps.stack:stack_folds",
    "sum_weights": "weights.steps.total:sum_weights",
    "survey": "population.steps.survey:survey_file",
    "validate": "validation.steps.validate:validate_fold",
    "validate_risk": "risk.validate_step:validate_risk",
    "versions": "report.versions:versions",
    "write_scores": "validation.steps.write_scores:write_scores",
}


def find_step(name: str) -> Callable[..., None]:
    return resolve_name(f"crosspgs.{STEPS[name]}")
