"""Tests the variants of one genotype file against a batch of traits."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from crosspgs import store
from crosspgs.association.identity import Identities
from crosspgs.association.null_models import NullModel, fit_null_model
from crosspgs.association.participants import Participants, own_values, participants_of
from crosspgs.association.pieces import Piece, whole_chromosome
from crosspgs.association.scan import ScoreTests
from crosspgs.association.sexes import as_columns, has_sex_chromosome, known_sex
from crosspgs.association.tasks import VARIANTS_A_PIECE
from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Dosages
from crosspgs.genotypes.counts import frequencies
from crosspgs.genotypes.formats.source import GenotypeReader
from crosspgs.graph import Size, Step
from crosspgs.notes import Notes
from crosspgs.parallel import chunks, in_threads
from crosspgs.validation.score_parts import ScoreParts

MOST_RELATIVES = 10  # of the average person


@dataclass(frozen=True)
class AssociateSettings:
    min_mac: float


@Step(
    "ASSOCIATE",
    "Tests a genotype file's variants in everybody, given the score of the other chromosomes.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_ASSOCIATION",
    jobs=lambda plan: plan.passes("file"),
    size=lambda plan: Size(plan.pass_gigabytes, plan.pass_genotypes, thread_gigabytes=0.4),
    takes={"cohort": "final_cohort", "as_given": "cohort"},
    makes={"associated": "*.pieces"},
    shares="association",
    labels=["array"],
)
@Step(
    "ASSOCIATE_TEST_FILE",
    "Does the same for a file of --test_genotypes.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_ASSOCIATION",
    jobs=lambda plan: plan.passes("test_file"),
    size=lambda plan: Size(plan.pass_gigabytes, plan.pass_genotypes, thread_gigabytes=0.4),
    takes={
        "cohort": "final_cohort",
        "as_given": "cohort",
        "roster": "test_roster",
        "genotypes": "test_genotypes",
    },
    makes={"associated": "*.pieces"},
    shares="association",
    labels=["array"],
)
def associate(
    settings: AssociateSettings,
    cohort: Path,
    as_given: Path,
    roster: Path,
    genotypes: Path,
    association_parts: list[Path],
    identities: Path | None,
    traits: list[int],
    file: int = 0,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write a folder of `Piece`s.

    `as_given` is the cohort before it had folds. The `roster` lists the variants, with those that
    were too many or too rare to train on.
    """
    prepared, listed, notes = Cohort(cohort), Cohort(roster), Notes()
    names = {number: prepared.layout.traits[number] for number in traits}
    values = {name: own_values(prepared, Cohort(as_given), name) for name in names.values()}
    scores = {
        parts.trait: parts for parts in (store.load(path, ScoreParts) for path in association_parts)
    }
    present = (listed.places(file) >= 0) & prepared.people["passed"].to_numpy()
    if identities:
        present &= ~store.load(identities, Identities).strangers
    sex = known_sex(listed)
    listed.people = as_columns(sex)  # so that `info` allows for the males on X
    trained = set(prepared.variants(["chrom"])["chrom"].unique())
    held = listed.layout.files[file]
    sites = listed.variants().iloc[held.start : held.stop]
    (folder := out / "tested.pieces").mkdir()

    def fit(chrom: str, people: Participants, name: str) -> NullModel | None:
        score = scores[name].without(whole_chromosome(chrom))[people.rows]
        return fit_null_model(prepared.kind(name), values[name][people.rows], score, people)

    participants: dict[bool, Participants] = {}
    for chrom, rows in sites.groupby("chrom", sort=False).indices.items():
        on_x = chrom == "X" and has_sex_chromosome({chrom, *trained})
        if on_x not in participants:
            participants[on_x] = participants_of(prepared, present, sex if on_x else None)
        people = participants[on_x]
        fitted = in_threads(partial(fit, chrom, people), names.values(), threads)
        models = {number: model for number, model in zip(names, fitted, strict=True) if model}
        for number in names.keys() - models.keys():
            notes.warn(
                f"{names[number]} was not tested in {held.name}, since too few of that file's "
                "people have it, or it does not vary among them."
            )
        counts = {
            number: (int(model.seen.sum()), int((values[names[number]][people.rows] > 0).sum()))
            for number, model in models.items()
        }
        with_sex = on_x and len(np.unique(sex[people.rows])) > 1
        scored = [
            number
            for number in models
            if scores[names[number]].without(whole_chromosome(chrom)).any()
        ]
        tests = ScoreTests(people, models.values(), settings.min_mac) if models else None
        for part in chunks(len(rows), VARIANTS_A_PIECE):
            stretch = slice(rows[part][0], rows[part][-1] + 1)
            source = listed.open(genotypes, file, stretch)
            found = dict(zip(models, tests.scan(source, threads), strict=True)) if tests else {}
            info = _info(source) if tests else np.nan
            described = sites.iloc[stretch][["pos", "id", "a1", "a2"]].assign(info=info)
            piece = Piece(chrom, described, found, counts, scored, with_sex)
            store.save(folder / f"{stretch.start:010}.piece", piece)
        del fitted, models, tests  # or two chromosomes' would be held at once
    if 2 * len(prepared.relatives) > MOST_RELATIVES * len(prepared.people):
        notes.warn(
            f"The average person has over {MOST_RELATIVES} listed relatives, so the more distant "
            "ones add up, and the association's p-values may be too small. Confirm its findings "
            "with a mixed model that has the full relationship matrix."
        )
    notes.save(out / "associate.notes.json")


def _info(source: GenotypeReader) -> np.ndarray:
    """The imputation's r2, from the sums that the scan has left; NaN for hard calls."""
    if not isinstance(source, Dosages):
        return np.full(len(source.variants), np.nan, np.float32)
    no_counts = np.zeros((len(source.variants), 4))
    return frequencies(no_counts, source).info.clip(0, 1).astype(np.float32)
