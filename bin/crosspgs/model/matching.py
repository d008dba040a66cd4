"""Finds a model's variants in other genotypes, and says whether there are enough."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.builds import Liftover
from crosspgs.genotypes.matching import Matches, Reason, VariantIndex
from crosspgs.model.saved import Model
from crosspgs.notes import Notes
from crosspgs.weights.placing import same_strand

LEAST_PC_SHARE = 0.25  # ancestry needs far fewer of its variants than a score does
CHANCE = 0.1  # a smaller share of the same positions and alleles may be luck, on another build
SITE = ["chrom", "pos", "id", "a1", "a2"]
ALLELES = {"a1": "effect_allele", "a2": "other_allele"}


@dataclass(frozen=True)
class Matched:
    """The arrays are over the model's variants."""

    variant: np.ndarray  # in the new genotypes, or -1
    swapped: np.ndarray  # there, a1 is the model's a2
    cause: str  # why variants were left out, and what to try

    def rows(self, table: pd.DataFrame) -> np.ndarray:
        """Mask the rows of one of the model's tables whose `variant` was matched."""
        return self.variant[table["variant"].to_numpy()] >= 0


def match_variants(
    model: Model,
    variants: pd.DataFrame,
    ambiguous: str,
    notes: Notes,
    chain: Liftover | None = None,
) -> Matched:
    """Find the model's variants among the genotypes' `variants`, lifted if that fits better."""
    rows = model.variants
    matches = _match(rows, variants)
    lifting: dict[str, int] = {}
    if chain:
        moved, fates = chain.lift(rows[SITE].rename(columns=ALLELES))
        moved = moved.set_axis(SITE, axis=1).fillna({"pos": 0}).astype({"pos": np.int64})
        if (lifted := _match(moved, variants)).by_position > matches.by_position:
            matches, lifting = lifted, fates
    if ambiguous == "drop" or (ambiguous == "auto" and not same_strand(matches, np.zeros(1, bool))):
        unknown = matches.matched & is_ambiguous(rows)
        matches.variant[unknown] = -1
        matches.sign[unknown] = 0
        matches.by_id[unknown] = False
        matches.unmatched[Reason.AMBIGUOUS] = unknown
    for what, count in ({"in the model": len(rows)} | lifting | matches.counts()).items():
        notes.count("--model", "variants", what, count)
    return Matched(matches.variant, matches.sign < 0, _cause(matches))


def _cause(matches: Matches) -> str:
    counts = {reason: mask.sum() for reason, mask in matches.unmatched.items()}
    reasons = "; ".join(f"{count:,} {reason.value}" for reason, count in counts.items() if count)
    advice = (
        "If both are on the forward strand, add --ambiguous keep."
        if 2 * counts[Reason.AMBIGUOUS] > (~matches.matched).sum()
        else "Check that --genotypes has every chromosome and the model's genome build. "
        "Give --chain for another build, or use imputed genotypes."
    )
    return f"Left out of the model's variants: {reasons}. {advice}"


def require_enough(model: Model, matched: Matched, min_match: float) -> pd.DataFrame:
    """Stop if too little of a score, or of the PCs' variants, was matched. Return found.tsv."""
    parts = [
        (norms.name, terms, terms["variance"], min_match)
        for norms, terms in zip(model.description.scores, model.terms, strict=True)
    ]
    if len(model.panel):
        parts.append(("the PCs", model.panel, None, min(min_match, LEAST_PC_SHARE)))
    summary = []
    for name, table, variance, least in parts:
        present = matched.rows(table)
        share = float(np.average(present, weights=variance))
        summary.append((name, len(table), int(present.sum()), share))
        if share == 0 or round(share, 6) < least:
            raise InputError(
                f"--model: the genotypes have {present.sum():,} of the {len(table):,} variants of "
                f"{name}. They carry {share:.1%} of the variance, and {least:.0%} is needed. "
                + matched.cause
                + (" Or lower --min_match, if a weaker score will do." if share else "")
            )
    return pd.DataFrame(summary, columns=["score", "variants", "found", "variance_found"])


def is_ambiguous(variants: pd.DataFrame) -> np.ndarray:
    return (variants["a1"] + variants["a2"]).isin(["AT", "TA", "CG", "GC"]).to_numpy()


def _match(wanted: pd.DataFrame, held: pd.DataFrame) -> Matches:
    """As `VariantIndex` would, which takes seconds, and so gets only what is not obvious."""
    variant, sign = _obvious(wanted, held)
    rest, free = np.flatnonzero(variant < 0), np.ones(len(held), bool)
    free[variant[variant >= 0]] = False
    rows = wanted[SITE].iloc[rest].rename(columns=ALLELES)
    others = VariantIndex(held[free]).match(rows, keep_ambiguous=True)
    variant[rest] = np.r_[np.flatnonzero(free), -1][others.variant]
    sign[rest] = others.sign

    def spread(mask: np.ndarray) -> np.ndarray:
        everywhere = np.zeros(len(wanted), bool)
        everywhere[rest] = mask
        return everywhere

    masks: dict[str, Any] = {
        name: spread(value) for name, value in vars(others).items() if _is_mask(value)
    }
    unmatched = {reason: spread(mask) for reason, mask in others.unmatched.items()}
    return replace(others, variant=variant, sign=sign, unmatched=unmatched, **masks)


def _is_mask(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == bool


def _obvious(wanted: pd.DataFrame, held: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The variant with the same position and alleles, or -1, and 1 or -1 for their order."""
    chrom = pd.factorize(pd.concat([wanted["chrom"], held["chrom"]]))[0]
    here, there = np.split(chrom << 40 | np.r_[wanted["pos"], held["pos"]], [len(wanted)])
    order = np.argsort(there, kind="stable")
    variant = order[np.searchsorted(there[order], here).clip(max=len(order) - 1)]
    a1, a2 = (wanted[name].array for name in ("a1", "a2"))
    b1, b2 = (held[name].array.take(variant) for name in ("a1", "a2"))
    sign = ((a1 == b1) & (a2 == b2)).astype(np.int8) - ((a1 == b2) & (a2 == b1))
    sign *= there[variant] == here
    if np.count_nonzero(sign) < CHANCE * len(sign):
        sign[:] = 0
    return np.where(sign != 0, variant, -1), sign
