"""Turns one record of a VCF into each person's copies of each ALT allele."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

DOSAGE_FIELDS = ("DS", "HDS", "GP")  # best first
PGEN_MISSING = -9  # pgenlib's code for a missing call or dosage
DOSAGE_TOLERANCE = 0.02  # allows for values that are rounded to two decimals
OTHER_ALLELES = ("<NON_REF>", "<*>", "<X>")  # "any other", in GATK, the VCF standard and samtools
# Where no read was seen, GATK still writes 0/0 with GQ 0, and DeepVariant 0/0 with MIN_DP 0.
EVIDENCE_FIELDS = ("DP", "MIN_DP", "GQ")
DEPTH_FIELDS = ("DP", "AD")  # only calls that were made from reads have these
PASSING_FT = ("PASS", ".", "")
GAP_FILLED = "taken as reference: ./. after a merge"
HALF_CALLED = "taken as missing: only one allele is called"
FAILED_FT = "taken as missing: FT is not PASS"
NO_EVIDENCE = "taken as missing: DP, MIN_DP or GQ is 0"
X_CHROMOSOME = re.compile(r"(?i)(chr)?(X|23)")


@dataclass(frozen=True)
class DecodedRecord:
    """What one line of a VCF says of everybody."""

    copies: list[np.ndarray]  # for each ALT allele, everyone's int8 calls or float32 dosages
    one_x: np.ndarray | None  # who has a haploid call, if the record has calls on X
    neglected: dict[tuple[str, str], int]  # what the record gives and `copies` lack, by unit


class Calls:
    """The field GT. A haploid call counts twice, and half a call is missing."""

    def __init__(self, record: Any) -> None:
        # htslib stores twice (the allele + 1), plus the phase. A short call is padded below zero.
        codes = record.format("GT", int)
        if codes is None or codes.shape[1] > 2:
            raise ValueError("its GT is not of one or two alleles a person.")
        self.first = codes[:, 0] >> 1
        self.last = codes[:, -1] >> 1
        self.single = self.last < 0 if codes.shape[1] == 2 else np.ones(len(codes), bool)
        if self.single.any():
            self.last = np.where(self.single, self.first, self.last)
        self.missing = (self.first <= 0) | (self.last <= 0)
        if max(self.first.max(), self.last.max()) > len(record.ALT) + 1:
            raise ValueError("its GT has an allele that ALT does not list. The file is damaged.")

    def of(self, allele: int) -> np.ndarray:
        """Each person's copies of an allele, as int8. The first ALT is number 1."""
        counts = (self.first == allele + 1).view(np.int8) + (self.last == allele + 1).view(np.int8)
        return counts * ~self.missing + np.int8(PGEN_MISSING) * self.missing  # faster than a mask

    def halves(self) -> np.ndarray:
        """The people of whom one allele is called, and not the other."""
        people = np.flatnonzero(self.missing)
        return people[(self.first[people] > 0) | (self.last[people] > 0)]


def decode_record(record: Any, gaps_are_reference: bool = False) -> DecodedRecord:
    """Read a cyvcf2 record from its best field. Raises ValueError if it cannot be right.

    Every field is either read, or counted as not read. A gap is the `./.` of a merge.
    """
    fields = record.FORMAT
    on_x = bool(X_CHROMOSOME.fullmatch(record.CHROM))
    alleles = range(1, max(len(record.ALT), 1) + 1)
    calls = Calls(record) if "GT" in fields else None
    source = _best_field(record, fields)
    if calls and source == "GT":
        copies = [calls.of(allele) for allele in alleles]
    else:
        dosages = _dosages(record, source, calls, on_x)
        copies = [_filled(dosages[:, allele - 1], calls, allele) for allele in alleles]

    # An imputed dosage needs no read of its own.
    evidence = [field for field in fields if field in EVIDENCE_FIELDS and source == "GT"]
    unread = [field for field in fields if field not in (source, "GT", "FT", *evidence)]
    neglected = {("records", f"with {field} not read, but {source}"): 1 for field in unread}
    if gaps_are_reference and calls and source == "GT":
        # A merge leaves every field empty. A caller that looked and failed has left its evidence.
        gaps = (calls.first <= 0) & (calls.last <= 0)
        for field in evidence:
            gaps &= ~(_numbers(record, field) >= 0)
        neglected["calls", GAP_FILLED] = int(gaps.sum())
        for values in copies:
            values[gaps] = 0
    halves = np.count_nonzero(copies[0][calls.halves()] == PGEN_MISSING) if calls else 0
    if halves:
        neglected["calls", HALF_CALLED] = int(halves)
    one_x = calls.single & ~calls.missing if calls and on_x else None

    failures = {}
    if "FT" in fields:
        failures[FAILED_FT] = ~np.isin(record.format("FT"), PASSING_FT)
    if evidence:
        failures[NO_EVIDENCE] = np.any([_numbers(record, field) == 0 for field in evidence], axis=0)
    for reason, failed in failures.items():
        lost = np.count_nonzero(copies[0][failed] != PGEN_MISSING)
        if lost:
            neglected["calls", reason] = int(lost)
        for values in copies:
            values[failed] = PGEN_MISSING
        if one_x is not None:
            one_x &= ~failed
    return DecodedRecord(copies, one_x, neglected)


def _numbers(record: Any, field: str) -> np.ndarray:
    """Each person's value, which is NaN or negative if missing."""
    values = record.format(field)
    # It is text if the header does not describe the field.
    return pd.to_numeric(values, errors="coerce") if values.ndim == 1 else values[:, 0]


def _best_field(record: Any, fields: list[str]) -> str:
    if "DS" in fields:
        return "DS"
    if "HDS" in fields and len(record.ALT) <= 1:
        return "HDS"
    # Up to VCF 4.2, GP is Phred-scaled, and so DRAGEN writes it. Imputation writes probabilities.
    if "GP" in fields and ("GT" not in fields or _are_probabilities(record.format("GP", float))):
        return "GP"
    if "GT" not in fields:
        raise ValueError(f"it has none of GT, {', '.join(DOSAGE_FIELDS)}.")
    return "GT"


def _are_probabilities(values: np.ndarray | None) -> bool:
    """Whether each row of people x genotypes adds up to 1, or else is empty."""
    if values is None:
        return False
    known = np.nan_to_num(values)
    total = known.sum(axis=1)
    misfit = np.abs(total[total > 0] - 1)
    return bool(known.min() >= 0 and (misfit <= DOSAGE_TOLERANCE * values.shape[1]).all())


def _dosages(record: Any, field: str, calls: Calls | None, on_x: bool) -> np.ndarray:
    """People x ALT alleles, from 0 to 2, and NaN where the field is missing."""
    alts = max(len(record.ALT), 1)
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
        return np.full((len(values), alts), np.nan, np.float32)
    if dosages.shape[1] != alts:
        raise ValueError(f"its {field} does not have a value for each ALT allele.")
    lowest = np.fmin.reduce(dosages, axis=None)
    highest = np.fmax.reduce(dosages, axis=None)
    if lowest < -DOSAGE_TOLERANCE or highest > 2 + DOSAGE_TOLERANCE:
        raise ValueError(f"its {field} gives fewer than 0 copies, or more than a person has.")
    return dosages.clip(0, 2)


def _filled(dosages: np.ndarray, calls: Calls | None, allele: int) -> np.ndarray:
    """A call fills in for a missing dosage."""
    unknown = np.isnan(dosages)
    if not unknown.any():
        return np.ascontiguousarray(dosages)
    return np.where(unknown, calls.of(allele) if calls else np.int8(PGEN_MISSING), dosages)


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
    if not _are_probabilities(chances):
        raise ValueError(
            "it has no GT, and its GP are not probabilities that add up to 1. If they are "
            "Phred-scaled, use a file that has GT too."
        )
    known = np.nan_to_num(chances)
    total = known.sum(axis=1, keepdims=True)
    pairs = np.array(np.tril_indices(alleles))
    alts = np.arange(1, max(alleles, 2))
    if chances.shape[1] not in (1, alleles, pairs.shape[1]):
        raise ValueError("its GP does not have a value for each genotype.")
    known = np.pad(known, [(0, 0), (0, max(pairs.shape[1], 2) - known.shape[1])])
    if_diploid = known[:, : pairs.shape[1]] @ (pairs[:, :, None] == alts).sum(0, np.float32)
    haploid = np.isnan(chances[:, alleles:]).all(axis=1, keepdims=True)
    return np.where(haploid, 2 * known[:, alts], if_diploid) / np.where(total > 0, total, np.nan)
