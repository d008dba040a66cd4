"""Finds a model's variants in other genotypes, and says whether there are enough."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.matching import Reason, VariantIndex
from crosspgs.model.saved import Model
from crosspgs.notes import Notes
from crosspgs.weights.placing import same_strand

LEAST_PC_SHARE = 0.25  # ancestry needs far fewer of its variants than a score does


@dataclass(frozen=True)
class Found:
    """Arrays over the model's variants."""

    variant: np.ndarray  # in the new genotypes, or -1
    swapped: np.ndarray  # there, a1 is the model's a2

    def rows(self, table: pd.DataFrame) -> np.ndarray:
        return self.variant[table["variant"].to_numpy()] >= 0


def find_variants(
    model: Model, variants: pd.DataFrame, ambiguous: str, min_match: float, notes: Notes
) -> tuple[Found, pd.DataFrame]:
    """Also returns how much of each score, and of the PCs' variants, was found."""
    rows = model.variants[["chrom", "pos", "id", "a1", "a2"]]
    rows = rows.rename(columns={"a1": "effect_allele", "a2": "other_allele"})
    index = VariantIndex(variants)
    matches = index.match(rows, ambiguous != "drop")
    if ambiguous == "auto" and not same_strand(matches, np.zeros(len(rows), bool)):
        matches = index.match(rows, False)
    counts = matches.counts()
    for what, count in ({"in the model": len(rows)} | counts).items():
        notes.count("--model", "variants", what, count)

    found = Found(matches.variant, matches.sign < 0)
    parts = [
        (own.name, terms, terms["variance"], min_match)
        for own, terms in zip(model.description.scores, model.terms, strict=True)
    ]
    if len(model.panel):
        parts.append(("the PCs", model.panel, None, min(min_match, LEAST_PC_SHARE)))
    summary = []
    for name, table, variance, least in parts:
        present = found.rows(table)
        share = float(np.average(present, weights=variance))
        summary.append((name, len(table), int(present.sum()), share))
        if share == 0 or round(share, 6) < least:
            lost = [f"{n:,} {what[10:]}" for what, n in counts.items() if n and "left out" in what]
            advice = (
                "If both are on the forward strand, add --ambiguous keep."
                if 2 * matches.unmatched[Reason.AMBIGUOUS].sum() > (~matches.matched).sum()
                else "Check that --genotypes has every chromosome and the model's genome build, or "
                "use imputed genotypes."
            )
            raise InputError(
                f"--model: the genotypes have {present.sum():,} of the {len(table):,} variants of "
                f"{name}. They carry {share:.1%} of the variance, and {least:.0%} is needed. Left "
                f"out of the model's variants: {'; '.join(lost)}. {advice}"
                + (" Or lower --min_match, if a weaker score will do." if share else "")
            )
    return found, pd.DataFrame(summary, columns=["score", "variants", "found", "variance_found"])
