"""Scores new people with a model. A person's results depend on their own calls alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Genotypes
from crosspgs.kernels.layout import MISSING, NO_A1, ONE_A1, TWO_A1
from crosspgs.model.ancestry import Position, by_pc, locate, panel_terms
from crosspgs.model.matching import Found
from crosspgs.model.saved import Model, Norms
from crosspgs.model.spread import ancestry_features
from crosspgs.scoring.sparse import Terms, centred_values, score

TERMS_A_PASS = 10_000_000
NEIGHBOURS = 8  # terms on either side, with which a term is taken to share its covariance
OTHER_ALLELE = [NO_A1, MISSING, ONE_A1, TWO_A1]
LEAST_VARIANCE = 0.01  # of the found terms' own, however they cancel


class Standardised(NamedTuple):
    score: np.ndarray  # in SD
    called: np.ndarray  # the share of the score's variance, LD aside, that the person has calls for
    fidelity: np.ndarray  # the correlation of what they have with the whole score


def sum_terms(
    model: Model, found: Found, sources: Sequence[Genotypes], threads: int
) -> tuple[Position | None, list[np.ndarray]]:
    """People's ancestry and, for each score, their sums and their missing calls' variance."""
    people, sums = np.arange(len(sources[0].places)), []
    for batch in _batches(model, found):
        starts = np.cumsum([0, *(own.columns for own in batch)])
        column = np.hstack([own.column + start for own, start in zip(batch, starts, strict=False)])
        variant = np.hstack([own.variant for own in batch])
        values = np.vstack([own.values for own in batch])
        swapped = np.flatnonzero(found.swapped[variant])
        values[swapped] = values[swapped][:, OTHER_ALLELE]
        terms = Terms(int(starts[-1]), column.astype(np.int16), found.variant[variant], values)
        sums += np.split(score(sources, [people], [terms], threads)[0].columns(), starts[1:-1])
    if not len(model.panel):
        return None, sums
    return locate(model.panel[found.rows(model.panel)], sums.pop()), sums


def _batches(model: Model, found: Found) -> Iterator[list[Terms]]:
    mean, heterozygosity = (model.variants[name].to_numpy() for name in ("mean", "heterozygosity"))
    batch: list[Terms] = []
    for table in model.terms:
        if sum(len(own.variant) for own in batch) > TERMS_A_PASS:
            yield batch
            batch = []
        own = table[found.rows(table)]
        variant, dominance = own["variant"].to_numpy(), own["dominance"].to_numpy()
        values = centred_values(own["weight"].to_numpy(), mean[variant])
        if dominance.any():
            values[:, [TWO_A1, ONE_A1, NO_A1]] -= (dominance * heterozygosity[variant])[:, None]
            values[:, ONE_A1] += dominance
        lost = np.zeros_like(values)
        lost[:, MISSING] = own["variance"]
        column = np.repeat([0, 1], len(own))
        batch.append(Terms(2, column, np.tile(variant, 2), np.vstack([values, lost])))
    if len(panel := model.panel[found.rows(model.panel)]):
        batch.append(panel_terms(panel, mean[panel["variant"]]))
    yield batch


def standardised(
    model: Model, number: int, found: Found, sums: np.ndarray, pcs: np.ndarray
) -> Standardised:
    """What is absent or missing counts as expected for the person's ancestry.

    The rest is scaled to a variance of 1.
    """
    table = model.terms[number]
    present, variance = found.rows(table), table["variance"].to_numpy(float)
    norms = _without_absent(model, model.description.scores[number], table[~present])
    called = (1 - sums[1] / variance[present].sum(dtype=float)).clip(1e-6)
    relative = called / norms.call_rate
    # A covariance needs both of its terms, so it is lost twice as fast as a variance.
    alone = variance[present].sum() * relative
    shared = (table["covariance"].to_numpy() * _neighbours_present(present, variance))[
        present
    ].sum()
    kept = np.maximum(alone + shared * relative**2, LEAST_VARIANCE * alone)
    scale = np.sqrt(kept * norms.spread.variance(ancestry_features(pcs)))
    share = called * variance[present].sum() / variance.sum()
    with_whole = (alone + table["covariance"].to_numpy()[present].sum() * relative) / np.sqrt(kept)
    return Standardised(
        (sums[0] - relative * (pcs @ norms.slopes)) / scale, share, with_whole.clip(0, 1)
    )


def _without_absent(model: Model, norms: Norms, absent: pd.DataFrame) -> Norms:
    own = model.variants.select_dtypes("floating").iloc[absent["variant"]]
    mean, slopes = own["mean"].to_numpy(), by_pc(own)
    additive = absent["weight"].to_numpy() + absent["dominance"].to_numpy() * (1 - mean)
    return replace(norms, slopes=norms.slopes - additive @ slopes)


def _neighbours_present(present: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """For each term, the share of those around it that were found, weighted by their SDs."""
    if present.all():
        return np.ones(len(present))
    window = np.r_[np.ones(NEIGHBOURS), 0, np.ones(NEIGHBOURS)]
    size = np.sqrt(variance)
    here, all_ = (np.convolve(x, window)[NEIGHBOURS:-NEIGHBOURS] for x in (size * present, size))
    return np.divide(here, all_, out=np.ones(len(size)), where=all_ > 0)
