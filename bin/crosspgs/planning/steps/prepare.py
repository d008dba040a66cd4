"""Prepares the cohort, and writes the plans from which the workflows make their tasks."""

import json
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.prepare import RosterSettings, prepare_roster
from crosspgs.configuration.steps import read_settings
from crosspgs.errors import InputError
from crosspgs.external.sheet import Study, read_sheet, study_key, warn_of_unknown_ancestries
from crosspgs.graph import Step, only_if
from crosspgs.graph.declaration import keys_of
from crosspgs.graph.plan import Named, Plan, plan_tasks
from crosspgs.ld import MOST_ANCESTRIES, MOST_BAND_VARIANTS
from crosspgs.methods import Method, chosen_methods
from crosspgs.notes import Notes
from crosspgs.planning.tasks import Dimensions, GenotypeFiles, Survey
from crosspgs.population.folds import draw_sample, lots
from crosspgs.population.panel import PCA_PEOPLE, PILOT_PEOPLE, people_blocks
from crosspgs.population.panel_files import PCA, PILOT, block_name
from crosspgs.tables.header import listing
from crosspgs.tables.names import check_names
from crosspgs.tables.spellings import is_none
from crosspgs.weights.scoring_file import MAX_SCORES

MOST_CHROMOSOMES = 100
MOST_CORRELATED = 400_000_000  # traits x variants, which --correlate holds twice


@dataclass(frozen=True)
class PrepareSettings(RosterSettings):
    seed: int
    ld_people: int
    max_variants: int
    pc_count: int
    association: bool
    has_family_history: bool


@dataclass(frozen=True)
class PlanSettings:
    methods: str
    folds: int
    pcs: list[str]
    pc_count: int
    correlate: bool
    instrument_p: float | None
    loco: bool
    annotations: list[Path]
    borrow: list[str]
    validation: str
    traits: list[str]
    weights_names: list[str]
    sumstats: Path | None
    share_tasks: bool
    trains: bool


@Step(
    "PREPARE",
    "Decides on the people, variants and covariates. It sees no phenotype, and no genotype file.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.genotypes or run.scores,
    # New people's covariates are judged by the model, and not by each other's.
    takes={"covar": only_if(lambda run: run.tests or not run.model, "covar")},
    makes={"roster": "roster", "survey_plan": "plan.json", "too_many_variants": "too_many"},
    publishes=["sex_check.tsv"],
    personal=["sex_check.tsv"],
    labels=["tables"],
)
def prepare(settings: PrepareSettings, out: Path = Path()) -> None:
    """Write roster/, with the samples of people that the survey copies, and the survey's plan."""
    notes = Notes()
    roster = prepare_roster(settings, out / "roster", notes)
    plan = _plan_survey(settings, roster) if settings.surveys else {}
    (out / "plan.json").write_text(json.dumps(plan))
    if settings.surveys and GenotypeFiles.of(roster).variants > settings.max_variants:
        (out / "too_many").touch()
    notes.save(out / "prepare.notes.json")


def _plan_survey(settings: PrepareSettings, roster: Cohort) -> dict[str, Any]:
    people, layout, trainers = roster.people, roster.layout, roster.trainers
    lot = lots(people[["FID", "IID"]], settings.seed, "LD")
    ld_people = trainers[draw_sample(lot[trainers], settings.ld_people)]

    needs_relatives = "fold" not in people or settings.association or settings.has_family_history
    search = (settings.kinship == "estimate" or layout.doubtful_relatives) and needs_relatives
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
    return {
        "searches": [*combinations(blocks, 1), *combinations(blocks, 2)] if search else [],
        "compute_pcs": pcs,
    }


def _most_computed_pcs(settings: PrepareSettings | PlanSettings) -> int:
    return 0 if settings.pcs and is_none(settings.pcs) else settings.pc_count


@Step(
    "PLAN_RUN",
    "Reads the --sumstats sheet, and cuts the survey and the cross-prediction into tasks.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.surveys,
    jobs=lambda plan: [{"sheet_folder": plan.folder_of("sumstats")}],
    names=["study_files"],
)
def plan_run(
    settings: PlanSettings,
    configuration: Path,
    survey_plan: Path,
    cohort: Path,
    sheet_folder: str | None,
    out: Path,
) -> Plan:
    """Return the tasks that survey the cohort and train the scores.

    It refuses what only those tasks would otherwise.
    """
    survey = json.loads(survey_plan.read_text())
    prepared = Cohort(cohort)
    if not settings.trains:
        files = GenotypeFiles.of(prepared)
        covariates = len(prepared.layout.covariates) + _most_computed_pcs(settings)
        surveyed = Survey(**asdict(files), covariates=covariates, **survey)
        return Plan(plan_tasks("PLAN_RUN", read_settings(configuration), surveyed))

    methods = chosen_methods(settings.methods)
    notes = Notes()
    people = prepared.people
    layout = prepared.layout
    # Files that agree up to their first dot are told apart, or joined, where they are read.
    weights_names = dict.fromkeys(settings.weights_names)
    named_after = "a score is named after its file; to test it and train none, add --methods none"
    check_names([*layout.traits, *weights_names], f"--weights ({named_after})")
    studies, declared = _studies(settings, prepared, notes)
    run = Dimensions(
        len(people),
        [file.stop - file.start for file in layout.files],
        len(prepared.ld_people),
        len(layout.covariates) + _most_computed_pcs(settings),
        int(people["fold"].max()) if "fold" in people else settings.folds,
        len(layout.trained),
        max(
            _sources([study for study in studies if study.trait == name]) for name in layout.traits
        ),
        methods,
        MAX_SCORES if "weights" in settings.borrow else 0,
        share_tasks=settings.share_tasks,
        searches=survey["searches"],
        compute_pcs=survey["compute_pcs"],
        studies=[
            {
                "study": asdict(study),
                "trait": layout.traits.index(study.trait),
                "number": study.number,
            }
            for study in studies
        ],
        no_overlap=[
            study_key(layout.traits.index(study.trait), study.number) for study in declared
        ],
        labelled=bool(studies) and "group" in people,
        instruments=bool(settings.instrument_p),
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
    notes.save(out / "plan.notes.json")
    study_files = [
        Named("study_files", keys_of(job), job["study"]["file"], sheet_folder)
        for job in run.studies
    ]
    return Plan(plan_tasks("PLAN_RUN", read_settings(configuration), run), study_files)


def _studies(
    settings: PlanSettings, cohort: Cohort, notes: Notes
) -> tuple[list[Study], list[Study]]:
    """The studies that this run uses, and those of them that are declared free of overlap."""
    sheet, traits = settings.sumstats, cohort.layout.traits
    if not sheet:
        return [], []
    studies, declared = read_sheet(sheet, traits, notes)
    unknown = [study.trait for study in studies if study.trait not in traits]
    # One sheet may serve several runs that each choose some of its traits.
    if unknown and (len(unknown) == len(studies) or not settings.traits):
        raise InputError(
            f"{sheet.name}: it names {listing(unknown)}, but this run's traits are "
            f"{listing(traits)}. Use the column names of --pheno."
        )
    if unknown:
        notes.warn(f"{sheet.name}: not in --traits, and so not read: {listing(unknown)}.")
    studies = [study for study in studies if study.trait in traits]
    if "traits" not in settings.borrow and (idle := [own for own in studies if own.related]):
        notes.warn(
            f"{sheet.name}: only --borrow traits uses the GWAS of related traits, so these were "
            f"not read: {listing([study.label for study in idle])}."
        )
        studies = [study for study in studies if study not in idle]
    if "group" in cohort.people:
        warn_of_unknown_ancestries(
            sheet, studies, sorted(cohort.people["group"].dropna().unique()), notes
        )
    return studies, [study for study in studies if study in declared]


def _sources(studies: list[Study]) -> int:
    """The most that one trait's studies can make."""
    related = sum(study.related for study in studies)
    of_trait = len(studies) - related
    return 1 + related + bool(of_trait) + min(of_trait, MOST_ANCESTRIES)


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
