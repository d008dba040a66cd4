"""Keeps out of model/ whatever a small count of people would follow from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.cells import coarse, is_small, is_strict, min_cell, rounding_step
from crosspgs.model.saved import Model
from crosspgs.notes import Notes
from crosspgs.weights.training import LEAST_COHORT

CELLS_A_REFERENCE = 20  # then a variant of the PCs has about twice --min_cell carriers, or more


def fewest_people() -> int:
    """The smallest sample that a model, or a prediction in it, may describe."""
    return max(LEAST_COHORT, CELLS_A_REFERENCE * min_cell())


def withhold(model: Model, called: np.ndarray, notes: Notes) -> Model:
    """Under a raised --min_cell, round the model's counts and take out its rare variants.

    A frequency would give the number of their carriers. `called` has each variant's call rate in
    the reference. The scores are then what they would be in genotypes that lack those variants.
    """
    if not is_strict():
        return model
    description = model.description
    variants = model.variants
    mean = variants["mean"].to_numpy()
    minor_alleles = np.minimum(mean, 2 - mean) * description.reference
    heterozygotes = variants["heterozygosity"].to_numpy() * called * description.reference
    # An inbred cohort has few heterozygotes even at a common variant.
    carriers = np.maximum(heterozygotes, minor_alleles / 2)
    rare = is_small(np.ceil(carriers.round(3)))
    new_number = np.cumsum(~rare) - 1

    all_norms = []
    all_terms = []
    for norms, terms in zip(description.scores, model.terms, strict=True):
        is_lost = rare[terms["variant"]]
        lost = terms[is_lost]
        slopes = norms.slopes - model.term_slopes(lost).sum(axis=0)
        all_norms.append(replace(norms, slopes=slopes))
        all_terms.append(terms[~is_lost])
        if len(lost):
            notes.warn(
                f"{norms.name}: model/ leaves out {len(lost):,} variants that too few people carry "
                f"for --min_cell. They have {lost['variance'].sum() / terms['variance'].sum():.1%} "
                "of the score's variance. A larger --ld_people may keep more."
            )
    if any(terms.empty for terms in all_terms):
        notes.warn("A score has no variant left, so there is no model/.")
        return replace(model, terms=[])

    def renumbered(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(variant=new_number[table["variant"]]).reset_index(drop=True)

    step = rounding_step()
    description = replace(
        description,
        people=-(-description.people // step) * step,  # a lower one would feign shared people
        reference=coarse(description.reference),
        scores=all_norms,
    )
    return Model(
        model.folder,
        description,
        variants[~rare].reset_index(drop=True),
        renumbered(model.panel[~rare[model.panel["variant"]]]),
        list(map(renumbered, all_terms)),
    )
