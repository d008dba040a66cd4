"""Finds a model's variants in other genotypes, and says whether there are enough."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.builds import Liftover
from crosspgs.genotypes.matching import Matches, Reason, VariantIndex
from crosspgs.model.saved import Model
from crosspgs.notes import Notes
from crosspgs.weights.placing import is_ambiguous, same_strand

LEAST_PC_SHARE = 0.25  # ancestry needs far fewer of its variants than a score does
LEAST_EXACT_SHARE = 0.1  # fewer exact matches may be chance, on another genome build
VARIANT_IDENTITY = ["chrom", "pos", "id", "a1", "a2"]
ALLELE_ROLES = {"a1": "effect_allele", "a2": "other_allele"}


@dataclass(frozen=True)
class MatchedVariants:
    """Where the model's variants are in the new genotypes. The arrays cover the model's."""

    variant: np.ndarray  # in the new genotypes, or -1
    swapped: np.ndarray  # there, a1 is the model's a2
    cause: str  # why variants were left out, and what to try

    def rows(self, table: pd.DataFrame) -> np.ndarray:
        """Mask the rows of one of the model's tables whose `variant` was matched."""
        return self.variant[table["variant"].to_numpy()] >= 0

    def within(self, listed: np.ndarray, model: Model) -> Self:
        """Only the matches among the genotypes' variants that the mask `listed` marks.

        If that leaves nothing of a score or of the PCs, all stay, and count as missing calls.
        """
        fewer = replace(self, variant=np.where(listed[self.variant], self.variant, -1))
        tables = [table for table in (*model.terms, model.panel) if len(table)]
        return fewer if all(fewer.rows(table).any() for table in tables) else self


def match_variants(
    model: Model,
    variants: pd.DataFrame,
    ambiguous: str,
    notes: Notes,
    chain: Liftover | None = None,
) -> MatchedVariants:
    """Find the model's variants among the genotypes' `variants`, and count their fates.

    `ambiguous` says what becomes of A/T and C/G variants: `keep`, `drop` or `auto`. The `chain` to
    the genotypes' build is used if more variants then match by position.
    """
    rows = model.variants
    matches = match_exact_first(rows, variants)
    lifting: dict[str, int] = {}
    if chain:
        moved, fates = chain.lift(rows[VARIANT_IDENTITY].rename(columns=ALLELE_ROLES))
        moved = (
            moved.set_axis(VARIANT_IDENTITY, axis=1).fillna({"pos": 0}).astype({"pos": np.int64})
        )
        lifted = match_exact_first(moved, variants)
        if lifted.by_position > matches.by_position:
            matches = lifted
            lifting = fates
    no_other_allele = np.zeros(len(rows), bool)
    if ambiguous == "drop" or (ambiguous == "auto" and not same_strand(matches, no_other_allele)):
        unknown = matches.matched & is_ambiguous(rows["a1"], rows["a2"])
        matches.variant[unknown] = -1
        matches.sign[unknown] = 0
        matches.by_id[unknown] = False
        matches.unmatched[Reason.AMBIGUOUS] = unknown
    for what, count in ({"in the model": len(rows)} | lifting | matches.counts()).items():
        notes.count("--model", "variants", what, count)
    return MatchedVariants(matches.variant, matches.sign < 0, _cause(matches))


def _cause(matches: Matches) -> str:
    """Say why variants were left out, and what to try."""
    counts = {reason: mask.sum() for reason, mask in matches.unmatched.items()}
    reasons = "; ".join(f"{count:,} {reason.value}" for reason, count in counts.items() if count)
    advice = (
        "If both are on the forward strand, add --ambiguous keep."
        if 2 * counts[Reason.AMBIGUOUS] > (~matches.matched).sum()
        else "Check that --genotypes has every chromosome and the model's genome build. "
        "Give --chain for another build, or use imputed genotypes."
    )
    return f"Left out of the model's variants: {reasons}. {advice}"


def require_enough(model: Model, matched: MatchedVariants, min_match: float) -> pd.DataFrame:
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


def match_exact_first(
    wanted: pd.DataFrame, genotyped: pd.DataFrame, site_numbers: np.ndarray | None = None
) -> Matches:
    """Match as `VariantIndex` does. That takes seconds, so it gets only what is not exact."""
    variant, sign = _exact_matches(wanted, genotyped)
    rest = np.flatnonzero(variant < 0)
    free = np.ones(len(genotyped), bool)
    free[variant[variant >= 0]] = False
    rows = wanted[VARIANT_IDENTITY].iloc[rest].rename(columns=ALLELE_ROLES)
    free_sites = None if site_numbers is None else site_numbers[free]
    inexact = VariantIndex(genotyped[free], free_sites).match(rows, keep_ambiguous=True)
    variant[rest] = np.r_[np.flatnonzero(free), -1][inexact.variant]  # -1 stays -1
    sign[rest] = inexact.sign

    def over_all_rows(mask: np.ndarray) -> np.ndarray:
        whole = np.zeros(len(wanted), bool)
        whole[rest] = mask
        return whole

    masks: dict[str, Any] = {
        name: over_all_rows(value) for name, value in vars(inexact).items() if _is_mask(value)
    }
    unmatched = {reason: over_all_rows(mask) for reason, mask in inexact.unmatched.items()}
    return replace(inexact, variant=variant, sign=sign, unmatched=unmatched, **masks)


def _is_mask(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == bool


def _exact_matches(wanted: pd.DataFrame, genotyped: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each wanted variant, find the genotyped one with the same position and alleles.

    Returns its row or -1, and a sign: 1 for the same order of alleles, -1 for the other, or 0.
    """
    chrom = pd.factorize(pd.concat([wanted["chrom"], genotyped["chrom"]]))[0]
    loci = chrom << 40 | np.r_[wanted["pos"], genotyped["pos"]]  # one integer for chrom and pos
    wanted_loci, genotyped_loci = np.split(loci, [len(wanted)])
    order = np.argsort(genotyped_loci, kind="stable")
    variant = order[np.searchsorted(genotyped_loci[order], wanted_loci).clip(max=len(order) - 1)]

    a1 = genotyped["a1"].array.take(variant)
    a2 = genotyped["a2"].array.take(variant)
    same = (wanted["a1"].array == a1) & (wanted["a2"].array == a2)
    swapped = (wanted["a1"].array == a2) & (wanted["a2"].array == a1)
    sign = same.astype(np.int8) - swapped
    sign *= genotyped_loci[variant] == wanted_loci
    if np.count_nonzero(sign) < LEAST_EXACT_SHARE * len(sign):
        sign[:] = 0
    return np.where(sign != 0, variant, -1), sign
