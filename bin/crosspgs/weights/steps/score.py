"""Sums the matched terms of every score over one genotype file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.formats import FEW_PEOPLE
from crosspgs.graph import Step, each
from crosspgs.weights.calls import CallSample, refuse_single_copies
from crosspgs.weights.scoring_file import VALUES
from crosspgs.weights.sums import TERMS_A_PASS, Observed, score_terms, sum_terms
from crosspgs.weights.training import squared_differences

# Shares of the variance are rounded to so many steps, with the remainder carried on. Following each
# person's missing calls then takes no more terms than that, however long the score is.
SHARE_STEPS = 10_000


@dataclass(frozen=True)
class ScorePart:
    """One genotype file's part of one score."""

    sums: np.ndarray  # by person
    missing_share: np.ndarray  # by person: the variance without a call, `uncalled` aside
    uncalled: pd.DataFrame  # the terms at which nobody has a call
    missing_calls: int
    from_cohort: int  # the terms that have missing calls but no frequency in the file
    squares: np.ndarray  # how far the frequencies are from those of any training cohort


@dataclass(frozen=True)
class FilePart:
    """One genotype file's part of every score."""

    scores: dict[int, ScorePart]  # by number
    calls: CallSample | None  # if there are gaps that may not be random


@Step(
    "SCORE_WEIGHTS",
    "Sums a genotype file's part of every published score.",
    workflow="APPLY_WEIGHTS",
    when=lambda run: run.weights,
    jobs=lambda plan: each(file=plan.files),
    needs=lambda plan: "terms",
    makes={"partial_sums": "part*.sums"},
    shares="weights",
    labels=["heavy"],
)
def score_weights(
    roster: Path, genotypes: Path, file: int, terms: Path, threads: int = 1, out: Path = Path()
) -> None:
    """Save the `FilePart` of the scores whose `terms` this genotype file holds."""
    cohort = Cohort(roster)
    source = cohort.open(genotypes, file)
    is_x = (cohort.variants()["chrom"] == "X").to_numpy()
    parts: dict[int, ScorePart] = {}
    uses_x = False
    for batch in _batches(sorted(terms.glob("*.parquet"))):
        parts |= _score_batch(source, batch, threads)
        uses_x |= any(is_x[table.variant].any() for table in batch.values())
    if uses_x:
        refuse_single_copies(cohort, [source])
    calls = None
    if len(cohort.people) < FEW_PEOPLE or any(part.missing_calls for part in parts.values()):
        calls = CallSample.of(cohort, [source])
    store.save(out / f"part{file:04}.sums", FilePart(parts, calls))


def _score_batch(
    source: Genotypes, batch: dict[int, pd.DataFrame], threads: int
) -> dict[int, ScorePart]:
    """A missing call adds its term's value at the file's frequency, or else the cohort's mean."""
    people = np.arange(len(source.places))
    joined = pd.concat(batch)
    observed = Observed.at(source, joined.variant.to_numpy(), threads)
    cohort_mean = np.nan_to_num(observed.mean_of(joined[VALUES].to_numpy()))
    joined = joined.assign(
        centre=np.where(joined.expected.isna(), cohort_mean, joined.expected),
        called=observed.called,
        dosage=observed.dosage,
        variance=observed.variance,
    )
    tables = {number: joined.loc[number] for number in batch}
    terms = (
        score_terms(
            table.variant.to_numpy(),
            table[VALUES].to_numpy(),
            table.centre.to_numpy(),
            _rounded_shares(np.where(table.called > 0, table.share, 0)),
        )
        for table in tables.values()
    )
    sums = sum_terms([source], terms, people, threads)

    parts = {}
    for (number, table), (excess, missing_share) in zip(tables.items(), sums, strict=True):
        written = table[table.signature.notna()]  # without the further terms of multi-allelic sites
        gaps = len(people) - written.called
        parts[number] = ScorePart(
            sums=excess.astype(float) + table.centre.sum(),
            missing_share=missing_share,
            uncalled=written[written.called == 0],
            missing_calls=int(gaps.sum()),
            from_cohort=int(((gaps > 0) & written.expected.isna()).sum()),
            squares=squared_differences(
                table.dosage.to_numpy(), table.variance.to_numpy(), table.trained.to_numpy()
            ),
        )
    return parts


def _rounded_shares(shares: np.ndarray) -> np.ndarray:
    return np.diff(np.floor(shares.cumsum() * SHARE_STEPS), prepend=0) / SHARE_STEPS


def _batches(paths: list[Path]) -> Iterator[dict[int, pd.DataFrame]]:
    """The scores' terms by their numbers, as many at a time as one pass takes."""
    batch: dict[int, pd.DataFrame] = {}
    for path in paths:
        batch[int(path.stem)] = pd.read_parquet(path)
        # Here a term has several more columns than it has in the pass.
        if sum(map(len, batch.values())) >= TERMS_A_PASS / 2 or path == paths[-1]:
            yield batch
            batch = {}
