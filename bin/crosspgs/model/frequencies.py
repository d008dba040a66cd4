"""Compares a batch's allele frequencies with the model's. This can only stop a run."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import betaln

from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Genotypes, held_by
from crosspgs.model.ancestry import pc_columns
from crosspgs.model.matching import MatchedVariants
from crosspgs.model.saved import Model
from crosspgs.stats.adjust import NEGLIGIBLE
from crosspgs.weights.sums import Observed
from crosspgs.weights.training import FALSE_ALARM_RATE

COMPARED_VARIANTS = 30_000  # an even sample of so many is quick to count, and shows enough
DRIFT = 0.02  # the Fst between a batch and the people like it in the reference
MOST_CONSTANT = 0.01  # filling in this share of a score's variance shifts it by about 0.1 SD


def batch_frequencies(matched: MatchedVariants, sources: Sequence[Genotypes]) -> pd.DataFrame:
    """Return the people `called`, and the mean `dosage` of the model's a1 and its `variance`.

    The rows are an even sample of the matched variants, under their numbers in the model.
    """
    rows = np.flatnonzero(matched.variant >= 0)
    rows = rows[:: ceil(len(rows) / COMPARED_VARIANTS)]
    genotyped = matched.variant[rows]
    tables = []
    for source in sources:
        held = rows[held_by(source, genotyped)]
        observed = Observed.at(source, matched.variant[held])
        dosage = np.where(matched.swapped[held], 2 - observed.dosage, observed.dosage)
        columns = {"called": observed.called, "dosage": dosage, "variance": observed.variance}
        tables.append(pd.DataFrame(columns, held))
    return pd.concat(tables).sort_index()


def refuse_constant_variants(model: Model, batch: pd.DataFrame, mean_pcs: np.ndarray) -> None:
    """Stop if variants that should vary in the `batch` do not, as when gaps were filled in.

    `batch` is from `batch_frequencies`, and `mean_pcs` has its mean on each adjusting PC.
    """
    constant = batch[batch["variance"] <= NEGLIGIBLE]
    variants = model.variants.iloc[constant.index]
    expected = variants["mean"].to_numpy() + pc_columns(variants) @ mean_pcs
    chance = _chance_of_constancy(expected / 2, constant["dosage"], constant["called"])
    unlikely = constant.index[chance < FALSE_ALARM_RATE]

    for norms, terms in zip(model.description.scores, model.terms, strict=True):
        compared = terms[terms["variant"].isin(batch.index)]
        suspect = compared[compared["variant"].isin(unlikely)]
        if suspect["variance"].sum() > MOST_CONSTANT * compared["variance"].sum():
            share = suspect["variance"].sum() / compared["variance"].sum()
            largest = model.variants["id"].iloc[suspect["variant"][suspect["variance"].idxmax()]]
            raise InputError(
                f"--model: everybody has the same genotype at variants, such as {largest}, that "
                f"vary in people like them and carry {share:.1%} of the variance of {norms.name}. "
                "They seem to have been filled in and not measured, which shifts the score. Remove "
                "the constant variants, as `plink2 --mac 1` does, or name them in --exclude."
            )


def _chance_of_constancy(frequency: np.ndarray, dosage: pd.Series, people: pd.Series) -> np.ndarray:
    """Return the chance that all `people` have this `dosage`, for each variant.

    Their allele frequency has drifted from `frequency` by Balding and Nichols's beta model.
    """
    frequency = frequency.clip(FALSE_ALARM_RATE, 1 - FALSE_ALARM_RATE)
    a = frequency * (1 / DRIFT - 1)
    b = (1 - frequency) * (1 / DRIFT - 1)
    of_alleles = betaln(a + people * dosage, b + people * (2 - dosage)) - betaln(a, b)
    heterozygotes = people * np.minimum(dosage, 2 - dosage)
    return np.exp(of_alleles + heterozygotes * np.log(2)).to_numpy()
