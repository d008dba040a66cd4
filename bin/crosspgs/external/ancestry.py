"""Which of the cohort's ancestries a study is of, and which studies are of the same one."""

from collections.abc import Sequence

import numpy as np

from crosspgs.errors import InputError
from crosspgs.external.checks import compare_frequencies, compare_precision, spread
from crosspgs.external.files import Matched
from crosspgs.genotypes.matching import LEAST_EVIDENCE
from crosspgs.ld.ancestry import Ancestry

OTHER_ANCESTRY_GAP = 0.08  # typical gap in frequency; within Europe it is below 0.05
CLEARLY_NEARER = 0.7
COMMON = 0.1  # rarer alleles are rare everywhere


def find_ancestry(study: Matched, ancestries: Sequence[Ancestry], mean: np.ndarray) -> int | None:
    """By its label, else its frequencies, else its standard errors. `mean` is the whole cohort's.

    None if it is of no one of them: of a mixture, of one that the cohort lacks, or unknown.
    """
    if not ancestries:
        return None
    rows = study.rows[np.abs(mean[study.rows.index] / 2 - 0.5) < 0.5 - COMMON]
    *gaps, to_everyone = (
        compare_frequencies(
            rows.frequency.to_numpy(), own[rows.index] / 2, study.origin.minor_frequencies
        ).typical_gap
        for own in [*(ancestry.mean for ancestry in ancestries), mean]
    )
    told, nearest = rows.frequency.count() >= LEAST_EVIDENCE, int(np.argmin(gaps))
    for number, ancestry in enumerate(ancestries):
        if study.ancestry.lower() in map(str.lower, ancestry.group.labels):
            if told and gaps[number] > max(OTHER_ANCESTRY_GAP, 2 * gaps[nearest]):
                raise InputError(
                    f"{study.origin.name}: the --sumstats sheet gives its ancestry as "
                    f"{study.ancestry}, but its allele frequencies are those of the cohort's "
                    f"{ancestries[nearest].group.labels[0]} people (they differ by about "
                    f"{gaps[nearest]:.2f}, against {gaps[number]:.2f}). Correct the sheet."
                )
            return number
    if told:
        fits = gaps[nearest] <= OTHER_ANCESTRY_GAP and to_everyone > CLEARLY_NEARER * gaps[nearest]
        return nearest if fits else None

    measured = np.min([own.sd[rows.index] for own in ancestries], axis=0) > 0
    if len(rows := rows[measured & rows.se.notna()]) < LEAST_EVIDENCE:
        return None
    given = rows.se.to_numpy(), rows.n.to_numpy()
    misfits = [
        spread(np.log(compare_precision(*given, own.sd[rows.index]).share)) for own in ancestries
    ]
    best, second = np.sort(misfits)[:2]
    return int(np.argmin(misfits)) if best < CLEARLY_NEARER * second else None


def of_one_ancestry(studies: Sequence[Matched], found: Sequence[int | None]) -> list[list[int]]:
    """Group the places in `studies`, whose ancestries among the cohort's have been `found`."""

    def alike(first: int, second: int) -> bool:
        one, other = studies[first], studies[second]
        if found[first] is not None or found[second] is not None:
            return found[first] == found[second]
        if one.ancestry and other.ancestry:
            return one.ancestry.lower() == other.ancestry.lower()
        theirs = other.rows.frequency.reindex(one.rows.index).to_numpy()
        ours = np.where(np.abs(theirs - 0.5) < 0.5 - COMMON, one.rows.frequency, np.nan)
        minor = one.origin.minor_frequencies or other.origin.minor_frequencies
        return not compare_frequencies(ours, theirs, minor).typical_gap > OTHER_ANCESTRY_GAP

    groups: list[list[int]] = []
    for place in range(len(studies)):
        for group in groups:
            if all(alike(member, place) for member in group):
                group.append(place)
                break
        else:
            groups.append([place])
    return groups
