"""A score's effect within sibships and between them, in the model of Selzam et al. (2019)."""

from typing import Any

import numpy as np

from crosspgs.downstream.regression import Phenotype, regress
from crosspgs.downstream.uncertainty import Uncertainty

FEWEST_SIBSHIPS = 50
EFFECTS = {"within": [1, 0], "between": [0, 1], "difference": [-1, 1]}  # from the two slopes


def with_a_sibling(sibship: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return those of the `people` who share their `sibship` with another of them."""
    return people[np.bincount(sibship[people])[sibship[people]] > 1]


def compare_siblings(
    score: np.ndarray,
    phenotype: Phenotype,
    covariates: np.ndarray,
    sibship: np.ndarray,
    uncertainty: Uncertainty,
) -> dict[str, Any] | None:
    """Return a row of siblings.tsv, with z for p; or None if too few siblings have the phenotype.

    The phenotype is regressed on the covariates, on each sibling's distance from the sibship's mean
    score, and on that mean. All arguments cover the same people.
    """
    people = with_a_sibling(sibship, np.flatnonzero(~np.isnan(score + phenotype.values)))
    _, own_sibship, sizes = np.unique(sibship[people], return_inverse=True, return_counts=True)
    if len(sizes) < FEWEST_SIBSHIPS or not phenotype.suffices(people, covariates.shape[1] + 3):
        return None
    mean = (np.bincount(own_sibship, score[people]) / sizes)[own_sibship]
    design = np.column_stack([np.ones(len(people)), covariates[people], score[people] - mean, mean])
    slopes = regress(design, phenotype, people, terms=2)
    effects = uncertainty.of(slopes.combined(np.array(list(EFFECTS.values()))))

    row = {"trait": phenotype.name, "sibships": len(sizes), "n": len(people)}
    row["cases"] = phenotype.cases(people)
    columns = zip(EFFECTS, effects.values, effects.se, effects.margins, effects.z, strict=True)
    for name, value, se, margin, z in columns:
        row |= {name: value, f"{name}_se": se}
        row |= {f"{name}_low": value - margin, f"{name}_high": value + margin, f"{name}_z": z}
    ratio, low, high = effects.ratio(0, 1)
    return row | {"ratio": np.nan if np.isnan(low) else ratio, "ratio_low": low, "ratio_high": high}
