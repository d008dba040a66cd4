"""Which of the cohort's ancestries a study is of, and which studies are of the same one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.external.checks import compare_frequencies, compare_precision, median_deviation
from crosspgs.external.files import MatchedStudy
from crosspgs.genotypes.matching import LEAST_EVIDENCE
from crosspgs.ld.ancestry import Ancestry

# A larger typical gap in allele frequency means another ancestry. Within Europe it is below 0.05.
OTHER_ANCESTRY_GAP = 0.08
CLEARLY_NEARER = 0.7  # one fit is clearly the better if its misfit is under this share of another's
INFORMATIVE_MAF = 0.1  # rarer alleles tell little, since they are rare in most ancestries


def find_ancestry(
    study: MatchedStudy, ancestries: Sequence[Ancestry], mean: np.ndarray
) -> int | None:
    """Return the index in `ancestries` of the study's ancestry.

    The sheet's label decides, or else the study's allele frequencies, or else its standard errors.
    `mean` is each variant's mean dosage in the whole cohort. The result is None if the study is of
    a mixture, of an ancestry that the cohort lacks, or of one that cannot be told.
    """
    if not ancestries:
        return None
    rows = study.rows[_is_informative(mean[study.rows.index] / 2)]

    def gap_from(mean_dosage: np.ndarray) -> float:
        theirs = rows.frequency.to_numpy()
        ours = mean_dosage[rows.index] / 2
        return compare_frequencies(theirs, ours, study.origin.minor_frequencies).typical_gap

    gaps = [gap_from(ancestry.mean) for ancestry in ancestries]
    nearest = int(np.argmin(gaps))
    has_frequencies = rows.frequency.count() >= LEAST_EVIDENCE
    for number, ancestry in enumerate(ancestries):
        if study.ancestry.lower() in map(str.lower, ancestry.group.labels):
            if has_frequencies and gaps[number] > max(OTHER_ANCESTRY_GAP, 2 * gaps[nearest]):
                raise InputError(
                    f"{study.origin.name}: the --sumstats sheet gives its ancestry as "
                    f"{study.ancestry}, but its allele frequencies are those of the cohort's "
                    f"{ancestries[nearest].group.labels[0]} people (they differ by about "
                    f"{gaps[nearest]:.2f}, against {gaps[number]:.2f}). Correct the sheet."
                )
            return number
    if not has_frequencies:
        return _ancestry_by_errors(rows, ancestries)
    is_near = gaps[nearest] <= OTHER_ANCESTRY_GAP
    # A study of a mixture of ancestries is clearly nearer to the whole cohort than to any of them.
    is_no_mixture = gap_from(mean) > CLEARLY_NEARER * gaps[nearest]
    return nearest if is_near and is_no_mixture else None


def _is_informative(frequency: np.ndarray) -> np.ndarray:
    return np.abs(frequency - 0.5) < 0.5 - INFORMATIVE_MAF


def _ancestry_by_errors(rows: pd.DataFrame, ancestries: Sequence[Ancestry]) -> int | None:
    """The ancestry whose genotype SDs clearly predict the study's standard errors best, if any."""
    varies_in_all = np.min([ancestry.sd[rows.index] for ancestry in ancestries], axis=0) > 0
    rows = rows[varies_in_all & rows.se.notna()]
    if len(rows) < LEAST_EVIDENCE:
        return None
    misfits = []
    for ancestry in ancestries:
        fit = compare_precision(rows.se.to_numpy(), rows.n.to_numpy(), ancestry.sd[rows.index])
        misfits.append(median_deviation(np.log(fit.share)))
    best, second = np.sort(misfits)[:2]
    return int(np.argmin(misfits)) if best < CLEARLY_NEARER * second else None


def group_by_ancestry(
    studies: Sequence[MatchedStudy], ancestries: Sequence[int | None]
) -> list[list[int]]:
    """Return lists of indices into `studies`, such that each list is of one ancestry.

    `ancestries` is what `find_ancestry` gave for each study. Those for which it gave None are
    compared with each other, by their labels or else by their allele frequencies.
    """

    def alike(first: int, second: int) -> bool:
        if ancestries[first] is not None or ancestries[second] is not None:
            return ancestries[first] == ancestries[second]
        return _seem_of_one_ancestry(studies[first], studies[second])

    groups: list[list[int]] = []
    for place in range(len(studies)):
        for group in groups:
            if all(alike(member, place) for member in group):
                group.append(place)
                break
        else:
            groups.append([place])
    return groups


def _seem_of_one_ancestry(first: MatchedStudy, second: MatchedStudy) -> bool:
    """Two studies are taken to be alike unless their labels or their frequencies say otherwise."""
    if first.ancestry and second.ancestry:
        return first.ancestry.lower() == second.ancestry.lower()
    in_second = second.rows.frequency.reindex(first.rows.index).to_numpy()
    in_first = np.where(_is_informative(in_second), first.rows.frequency, np.nan)
    minor_only = first.origin.minor_frequencies or second.origin.minor_frequencies
    gap = compare_frequencies(in_first, in_second, minor_only).typical_gap
    return not gap > OTHER_ANCESTRY_GAP  # the gap is NaN if either has no frequencies
