"""Where each step of the pipeline lives. A task imports only its own."""

from collections.abc import Callable
from pkgutil import resolve_name

STEPS = {
    "simulate": "simulation.toy:simulate",
    "index_bgen": "genotypes.formats.index_step:index_bgen",
    "decode_vcf": "genotypes.formats.vcf:decode_vcf",
    "prepare": "planning.steps:prepare",
    "rate_variants": "planning.thinning:rate_variants",
    "thin": "planning.thinning:thin_roster",
    "prepare_traits": "cohort.prepare_traits:prepare_traits",
    "prepare_onset": "risk.onset_step:prepare_onset",
    "plan_run": "planning.steps:plan_run",
    "annotate": "ld.annotations:annotate",
    "survey": "population.steps.survey:survey_file",
    "quality_control": "population.steps.quality_control:control_quality",
    "find_relatives": "population.steps.find_relatives:find_relatives",
    "compute_pcs": "population.steps.compute_pcs:compute_pcs",
    "split": "population.steps.split:split_cohort",
    "ld": "ld.steps:measure_ld",
    "ancestries": "ld.steps:measure_ancestries",
    "gwas": "gwas.steps.run:run_gwas",
    "describe_gwas": "gwas.steps.describe:describe_gwas",
    "match_sumstats": "external.steps.match:match_sumstats",
    "align_sumstats": "external.steps.align:align_sumstats",
    "check_sumstats": "external.steps.check:check_sumstats",
    "clump": "methods.steps:clump",
    "fit": "methods.steps:fit",
    "score": "scoring.steps:score_files",
    "validate": "validation.steps.validate:validate_folds",
    "borrow": "validation.steps.borrow:borrow_scores",
    "stack": "validation.steps.stack:stack_folds",
    "loco": "validation.steps.loco:leave_out_chromosomes",
    "evaluate": "validation.steps.evaluate:evaluate",
    "correlate": "validation.steps.correlate:correlate",
    "match_weights": "weights.steps.match:match_weights",
    "score_weights": "weights.steps.score:score_weights",
    "sum_weights": "weights.steps.total:sum_weights",
    "offer_weights": "weights.steps.offer:offer_weights",
    "save_model": "model.steps.save:save_model",
    "apply_model": "model.steps.apply:apply_model",
    "list_saved_models": "risk.list_step:list_saved_models",
    "check_risk": "risk.check_step:check_risk",
    "validate_risk": "risk.validate_step:validate_risk",
    "report": "report.page:write_report",
}


def find_step(name: str) -> Callable[..., None]:
    return resolve_name(f"crosspgs.{STEPS[name]}")
