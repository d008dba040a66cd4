"""Whether the people of a tested file are who its IDs say, as far as their calls can show."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Genotypes, dosages
from crosspgs.parallel import chunks

MOST_COMPARED = 300  # variants of a file
FEWEST_COMPARED = 5
FEWEST_PEOPLE = 20
LEAST_FREQUENCY = 0.05  # a rarer allele tells few people apart
FREQUENCY_TOLERANCE = 0.3  # as a share of the minor allele's frequency
LEAST_CORRELATION = 0.4  # of the typical variant's two sets of calls. With wrong IDs it is 0.
STRANGER = np.log(1e6)  # the log odds above which two sets of calls are not one person's
# On X, a person with under this share of the usual heterozygous calls has a single copy.
SINGLE_X = 0.1
FEWEST_HETEROZYGOUS = 10
SHORTEST_X = 10_000_000  # a shorter stretch may be pseudoautosomal, or homozygous in many women
MOST_MIXED = 0.1  # of a sex


@dataclass(frozen=True)
class Identities:
    """What the comparison with --genotypes has shown of a file."""

    strangers: np.ndarray  # masks those of the cohort for whom it has somebody else's calls
    other_build: bool


def spread(count: int) -> np.ndarray:
    """At most MOST_COMPARED of so many places, evenly apart."""
    return np.linspace(0, count - 1, min(count, MOST_COMPARED)).astype(np.int64)


def shared_variants(trained: pd.DataFrame, tested: pd.DataFrame) -> pd.DataFrame:
    """The `trained` and `tested` row of each variant that both have, and whether it has `moved`.

    An rsID holds across builds. Other names may mean anything, so then the positions decide.
    """
    for key, chosen in (("id", trained["id"].str.fullmatch(r"rs\d+")), ("pos", slice(None))):
        ours = trained[chosen].reset_index(names="trained")
        theirs = tested[tested[key].isin(ours[key])].reset_index(names="tested")
        both = ours.merge(theirs, on=["chrom", key], suffixes=("", "_tested"))
        same = (both["a1"] == both["a1_tested"]) & (both["a2"] == both["a2_tested"])
        swapped = (both["a1"] == both["a2_tested"]) & (both["a2"] == both["a1_tested"])
        both = both[same | swapped]
        if len(both) >= FEWEST_COMPARED:
            break
    moved = both["pos"] != both.get("pos_tested", both["pos"])
    return both[["trained", "tested"]].assign(moved=moved).sort_values("trained")


def calls_of(source: Genotypes, variants: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each variant's calls, with NaN where missing. Only a few are held at once."""
    for part in chunks(len(variants), 32):
        wanted, order = np.unique(variants[part], return_inverse=True)
        yield from dosages(source, wanted)[order]


class Comparison:
    """Two files' calls of the same people, from a pair of rows for each shared variant."""

    def __init__(self, pairs: Iterable[tuple[np.ndarray, np.ndarray]], people: int) -> None:
        self.log_odds = np.zeros(people)  # that a person's two sets of calls are two people's
        self.correlations: list[float] = []
        self.unlike = 0  # the variants whose two frequencies differ
        for ours, theirs in pairs:
            self._add(ours, theirs)

    def _add(self, ours: np.ndarray, theirs: np.ndarray) -> None:
        called = ~np.isnan(ours + theirs)
        if called.sum() < FEWEST_PEOPLE:
            return
        ours, theirs = ours[called].astype(np.intp), theirs[called].astype(np.intp)
        minor, their_minor = (0.5 - abs(calls.mean() / 2 - 0.5) for calls in (ours, theirs))
        if minor < LEAST_FREQUENCY or not np.ptp(ours):
            return
        if abs(their_minor - minor) > FREQUENCY_TOLERANCE * minor or not np.ptp(theirs):
            self.unlike += 1
            return
        self.correlations.append(abs(np.corrcoef(ours, theirs)[0, 1]))
        # The variant's own table of calls allows for its errors, and for which allele is counted.
        table = np.bincount(3 * ours + theirs, minlength=9).reshape(3, 3) + 0.5
        by_chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        self.log_odds[called] += np.log(by_chance / table)[ours, theirs]

    @property
    def is_telling(self) -> bool:
        """Wrong IDs change no frequency. If most differ, two builds share positions by chance."""
        return len(self.correlations) >= max(FEWEST_COMPARED, self.unlike)

    def strangers(self) -> np.ndarray:
        """Mask the people whose calls differ. That is everybody, if the files hardly agree."""
        if not self.is_telling:
            return np.zeros(len(self.log_odds), bool)
        return (self.log_odds > STRANGER) | (np.median(self.correlations) < LEAST_CORRELATION)


def sexes_are_mixed(calls_on_x: Iterable[np.ndarray], sex: np.ndarray) -> bool:
    """Whether people with one X and with two are both common among the males and the females."""
    heterozygous, called = np.zeros((2, len(sex)))
    for calls in calls_on_x:
        heterozygous += calls == 1
        called += ~np.isnan(calls)
    seen = called > called.max() / 2
    sexes = [seen & (sex == male) for male in (0, 1)]
    if min(map(np.sum, sexes)) < FEWEST_PEOPLE:
        return False
    usual = np.quantile(heterozygous[seen], 0.9)
    single = [np.mean(heterozygous[members] < SINGLE_X * usual) for members in sexes]
    return usual >= FEWEST_HETEROZYGOUS and MOST_MIXED < min(single) <= max(single) < 1 - MOST_MIXED
