"""Prepares the cohort, and writes the plans from which the workflows make their tasks."""

import json
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.prepare import RosterSettings, prepare_roster
from crosspgs.errors import InputError
from crosspgs.external.sheet import Study, check_ancestries, read_sheet, study_key
from crosspgs.ld import MOST_ANCESTRIES, MOST_BAND_VARIANTS
from crosspgs.methods import Method, chosen_methods
from crosspgs.notes import Notes
from crosspgs.planning.tasks import Run, survey_tasks
from crosspgs.population.folds import draw_sample, lots
from crosspgs.population.panel import PCA_PEOPLE, PILOT_PEOPLE, people_blocks
from crosspgs.population.panel_files import PCA, PILOT, block_name
from crosspgs.tables.header import listing
from crosspgs.tables.missing_codes import check_columns
from crosspgs.tables.names import check_names
from crosspgs.tables.spellings import is_none
from crosspgs.traits.prevalence import read_prevalence
from crosspgs.weights.scoring_file import MAX_SCORES

MOST_CHROMOSOMES = 100
MOST_CORRELATED = 400_000_000  # traits x variants, which --correlate holds twice


@dataclass(frozen=True)
class PrepareSettings(RosterSettings):
    seed: int
    ld_people: int
    max_variants: int
    pc_count: int


@dataclass(frozen=True)
class PlanSettings:
    methods: str
    folds: int
    pcs: list[str]
    pc_count: int
    correlate: bool
    loco: bool
    annotations: list[Path]
    borrow: list[str]
    validation: str
    prevalence: str | None
    traits: list[str]
    weights_names: list[str]
    sumstats: Path | None
    missing_codes: list[str]
    has_followup: bool
    people: Path | None


def prepare(settings: PrepareSettings, out: Path = Path()) -> None:
    """Write roster/, with the samples of people that the survey copies, and the survey's plan."""
    notes = Notes()
    roster = prepare_roster(settings, out / "roster", notes)
    plan = _plan_survey(settings, roster) if settings.trains else {}
    (out / "plan.json").write_text(json.dumps(plan))
    notes.save(out / "prepare.notes.json")


def _plan_survey(settings: PrepareSettings, roster: Cohort) -> dict[str, Any]:
    people, layout, trainers = roster.people, roster.layout, roster.trainers
    lot = lots(people[["FID", "IID"]], settings.seed, "LD")
    ld_people = trainers[draw_sample(lot[trainers], settings.ld_people)]

    search = (settings.kinship == "estimate" or layout.doubtful_relatives) and "fold" not in people
    only_x = bool((roster.variants(["chrom"])["chrom"] == "X").all())
    pcs = _most_computed_pcs(settings) > 0 and not (only_x and layout.pcs)
    groups, blocks = {}, range(0)
    if search or pcs:
        if only_x:
            raise InputError(
                "Relatives and ancestry cannot be found from chromosome X alone. Give --relatives "
                "a table (or `ignore`), and give PCs in --covar (or --pcs none)."
            )
        parts, drawn = people_blocks(len(people)), np.argsort(lot)
        blocks = range(len(parts))
        groups = {block_name(b): np.arange(len(people))[parts[b]] for b in blocks}
        groups |= {PILOT: drawn[:PILOT_PEOPLE]} | ({PCA: drawn[:PCA_PEOPLE]} if pcs else {})
    Cohort.save(roster.folder, ld_people=ld_people, panel_groups=groups)
    return survey_tasks(roster) | {
        "searches": [*combinations(blocks, 1), *combinations(blocks, 2)] if search else [],
        "compute_pcs": pcs,
        "thin": max(file.stop for file in layout.files) > settings.max_variants,
    }


def _most_computed_pcs(settings: PrepareSettings | PlanSettings) -> int:
    return 0 if settings.pcs and is_none(settings.pcs) else settings.pc_count


def plan_run(settings: PlanSettings, cohort: Path, out: Path = Path()) -> None:
    """Write plan.json, and refuse what only later steps would otherwise."""
    prepared, methods, notes = Cohort(cohort), chosen_methods(settings.methods), Notes()
    people, layout = prepared.people, prepared.layout
    # Files that agree up to their first dot are told apart, or joined, where they are read.
    weights_names = dict.fromkeys(settings.weights_names)
    check_names([*layout.traits, *weights_names], "--weights (a score is named after its file)")
    read_prevalence(settings.prevalence, layout.binary)
    if not (settings.has_followup or settings.people):  # else a column may be in a risk table
        check_columns(settings.missing_codes, prepared.table_columns)
    studies, declared = _studies(settings, prepared, notes)
    run = Run(
        len(people),
        [file.stop - file.start for file in layout.files],
        len(prepared.ld_people),
        len(layout.covariates) + _most_computed_pcs(settings),
        int(people["fold"].max()) if "fold" in people else settings.folds,
        len(layout.trained),
        max(_sources([own for own in studies if own.trait == name]) for name in layout.traits),
        methods,
        MAX_SCORES if "weights" in settings.borrow else 0,
    )
    if run.dense and run.variants > MOST_BAND_VARIANTS:
        raise InputError(
            f"Only `ct` takes over {MOST_BAND_VARIANTS:,} variants, and this run has "
            f"{run.variants:,}. Lower --max_variants, or use --methods ct."
        )
    if settings.annotations and not any(method.learns_h2 for method in methods):
        raise InputError("--annotations informs `bayes` and `full`. Add one of them to --methods.")
    if settings.loco:
        _check_loco(settings.validation, prepared)
    if settings.borrow:
        _check_borrow(settings, len(layout.traits))
    if settings.correlate:
        _check_correlate(methods, len(layout.traits), run.variants)
    folds = run.fold_groups()
    ld = sorted({"band" if method.dense else "graph" for method in methods})
    plan = {
        "batches": run.batches(),
        "groups": run.scoring_groups(),
        "folds": folds,
        "methods": {needs: [own.name for own in methods if own.needs == needs] for needs in folds}
        | {"correlate": ["bayes"]},
        "ld": ld,
        "ancestry_ld": ld if studies else ["band"] * bool(folds["genotypes"]),
        "labelled": bool(studies) and "group" in people,
        "sizes": run.sizes(),
        "studies": [asdict(study) for study in studies],
        "no_overlap": [study_key(layout.traits.index(own.trait), own.number) for own in declared],
    }
    (out / "plan.json").write_text(json.dumps(plan))
    notes.save(out / "plan.notes.json")


def _studies(
    settings: PlanSettings, cohort: Cohort, notes: Notes
) -> tuple[list[Study], list[Study]]:
    """The studies that this run uses, and those of them that are declared free of overlap."""
    sheet, traits = settings.sumstats, cohort.layout.traits
    if not sheet:
        return [], []
    studies, declared = read_sheet(sheet, traits, notes)
    strangers = [study.trait for study in studies if study.trait not in traits]
    # One sheet may serve several runs that each choose some of its traits.
    if strangers and (len(strangers) == len(studies) or not settings.traits):
        raise InputError(
            f"{sheet.name}: it names {listing(strangers)}, but this run's traits are "
            f"{listing(traits)}. Use the column names of --pheno."
        )
    if strangers:
        notes.warn(f"{sheet.name}: not in --traits, and so not read: {listing(strangers)}.")
    studies = [study for study in studies if study.trait in traits]
    if "traits" not in settings.borrow and (idle := [own for own in studies if own.related]):
        notes.warn(
            f"{sheet.name}: only --borrow traits uses the GWAS of related traits, so these were "
            f"not read: {listing([study.label for study in idle])}."
        )
        studies = [study for study in studies if study not in idle]
    if "group" in cohort.people:
        check_ancestries(sheet, studies, sorted(cohort.people["group"].dropna().unique()), notes)
    return studies, [study for study in studies if study in declared]


def _sources(studies: list[Study]) -> int:
    """The most that one trait's studies can make."""
    related = sum(study.related for study in studies)
    own = len(studies) - related
    return 1 + related + bool(own) + min(own, MOST_ANCESTRIES)


def _check_borrow(settings: PlanSettings, traits: int) -> None:
    if settings.validation == "stack":
        raise InputError("--borrow needs scores that do not overfit. Leave out --validation stack.")
    if "weights" in settings.borrow and not settings.weights_names:
        raise InputError("--borrow weights needs the scores to borrow. Give them to --weights.")
    if "traits" in settings.borrow and traits < 2 and not settings.sumstats:
        raise InputError(
            "--borrow traits needs a second trait, or a GWAS marked `related` in --sumstats."
        )


def _check_loco(validation: str, cohort: Cohort) -> None:
    if validation == "stack":
        raise InputError("--loco needs scores that do not overfit. Leave out --validation stack.")
    if not 1 < (count := cohort.variants(["chrom"])["chrom"].nunique()) <= MOST_CHROMOSOMES:
        raise InputError(
            f"--loco leaves out each of 2 to {MOST_CHROMOSOMES} chromosomes in turn, and the "
            f"genotypes have {count:,}."
        )


def _check_correlate(methods: list[Method], traits: int, variants: int) -> None:
    if "bayes" not in [method.name for method in methods]:
        raise InputError("--correlate compares the scores of `bayes`. Add that to --methods.")
    if traits < 2:
        raise InputError("--correlate needs at least two traits, and this run has one.")
    most = MOST_CORRELATED // max(variants, 500_000)
    if traits > most:
        raise InputError(
            f"--correlate takes at most {most:,} traits with {variants:,} variants, and this run "
            f"has {traits:,}. Choose some with --traits."
        )
