"""Turns one record of a VCF into each person's copies of each ALT allele."""

from collections.abc import Iterator
from typing import Any

import numpy as np

DOSAGE_FIELDS = ("DS", "HDS", "GP")  # best first
MISSING = -9  # as pgenlib has it
ROUNDING = 0.02  # of values that are written with two decimals


class Calls:
    """The field GT. A haploid call counts twice, and half a call is missing."""

    def __init__(self, record: Any) -> None:
        # htslib stores twice (the allele + 1), plus the phase. A short call is padded below zero.
        codes = record.format("GT", int)
        if codes is None or codes.shape[1] > 2:
            raise ValueError("its GT is not of one or two alleles a person.")
        self.first, self.last = codes[:, 0] >> 1, codes[:, -1] >> 1
        self.single = self.last < 0 if codes.shape[1] == 2 else np.ones(len(codes), bool)
        if self.single.any():
            self.last = np.where(self.single, self.first, self.last)
        self.missing = (self.first <= 0) | (self.last <= 0)
        if max(self.first.max(), self.last.max()) > len(record.ALT) + 1:
            raise ValueError("its GT has an allele that ALT does not list. The file is damaged.")

    def of(self, allele: int) -> np.ndarray:
        counts = (self.first == allele + 1).view(np.int8) + (self.last == allele + 1).view(np.int8)
        return counts * ~self.missing + np.int8(MISSING) * self.missing  # faster than a mask


def copies(record: Any, calls: Calls | None, on_x: bool) -> Iterator[np.ndarray]:
    """Float dosages if there are any, and else int8 calls. A call fills in for a missing dosage."""
    alts = max(len(record.ALT), 1)
    field = next((f for f in DOSAGE_FIELDS if f in record.FORMAT and (f != "HDS" or alts == 1)), "")
    if not field:
        if not calls:
            raise ValueError(f"it has none of GT, {', '.join(DOSAGE_FIELDS)}.")
        yield from map(calls.of, range(1, alts + 1))
        return
    values = record.format(field, float)
    if values is None:
        raise ValueError(f"the header has no line ##FORMAT for {field} with Type=Float. Add it.")
    if field == "DS":
        dosages = _from_dosages(values, calls, on_x)
    elif field == "HDS":
        dosages = values[:, :1] + np.where(np.isnan(values[:, -1:]), values[:, :1], values[:, -1:])
    else:
        dosages = _from_probabilities(values, len(record.ALT) + 1)
    if np.isnan(values).all():
        dosages = np.full((len(values), alts), np.nan, np.float32)
    if dosages.shape[1] != alts:
        raise ValueError(f"its {field} does not have a value for each ALT allele.")
    for allele, own in enumerate(dosages.T, 1):
        if np.fmin.reduce(own) < -ROUNDING or np.fmax.reduce(own) > 2 + ROUNDING:
            raise ValueError(f"its {field} gives fewer than 0 copies, or more than a person has.")
        own = own.clip(0, 2)
        if (unknown := np.isnan(own)).any():
            own = np.where(unknown, calls.of(allele) if calls else np.int8(MISSING), own)
        yield own


def _from_dosages(values: np.ndarray, calls: Calls | None, on_x: bool) -> np.ndarray:
    """A haploid dosage runs from 0 to 1, and only GT shows which are."""
    if calls is None and on_x:
        raise ValueError(
            "without GT, DS does not show who has one X. Keep GT, or convert the file with "
            "`plink2 --vcf FILE dosage=DS --psam PEOPLE --make-pgen`."
        )
    if calls is None or not calls.single.any():
        return values
    haploid = calls.single & (on_x | ~calls.missing)  # a lone dot may stand for any call
    return values * (1 + haploid[:, None].astype(np.float32))


def _from_probabilities(chances: np.ndarray, alleles: int) -> np.ndarray:
    """The genotypes stand in the order 00, 01, 11, 02, 12, 22; a haploid person's as 0, 1, 2."""
    known = np.nan_to_num(chances)
    total = known.sum(axis=1, keepdims=True)
    if known.min() < 0 or (np.abs(total - 1)[total > 0] > ROUNDING * chances.shape[1]).any():
        raise ValueError("its GP are not probabilities that add up to 1. Are they Phred-scaled?")
    pairs, alts = np.array(np.tril_indices(alleles)), np.arange(1, max(alleles, 2))
    if chances.shape[1] not in (1, alleles, pairs.shape[1]):
        raise ValueError("its GP does not have a value for each genotype.")
    known = np.pad(known, [(0, 0), (0, max(pairs.shape[1], 2) - known.shape[1])])
    double = known[:, : pairs.shape[1]] @ (pairs[:, :, None] == alts).sum(0, np.float32)
    haploid = np.isnan(chances[:, alleles:]).all(axis=1, keepdims=True)
    return np.where(haploid, 2 * known[:, alts], double) / np.where(total > 0, total, np.nan)
