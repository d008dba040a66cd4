"""Variants as changes to the reference, so that all the spellings of one variant are equal."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crosspgs.genomes.fasta import UNKNOWN, Fasta, first_letters
from crosspgs.genomes.loci import POSITION_MASK
from crosspgs.genomes.wanted import INDEL_REACH
from crosspgs.genotypes.spellings import shared_start

SEQUENCE = "[ACGT]+"


class Edit(NamedTuple):
    """From the locus `start` on, the bases `removed` give way to those `added`."""

    start: int
    removed: str
    added: str

    @classmethod
    def of(cls, locus: int, ref: str, alt: str, fasta: Fasta | None) -> "Edit":
        """Drop the bases that the alleles share. With a `fasta`, move an indel left in its repeat.

        That is the normal form of Tan, Abecasis and Kang (2015), less its anchor base.
        """
        at_end = shared_start(ref[::-1], alt[::-1], min(len(ref), len(alt)))
        ref = ref[: len(ref) - at_end]
        alt = alt[: len(alt) - at_end]
        at_start = shared_start(ref, alt, min(len(ref), len(alt)))
        start = locus + at_start
        removed = ref[at_start:]
        added = alt[at_start:]
        if fasta is None or bool(removed) == bool(added):
            return cls(start, removed, added)
        unit = removed or added
        reach = min(INDEL_REACH, (start & POSITION_MASK) - 1)
        for base in reversed(fasta.sequence(start - reach, start)):
            if base != unit[-1]:
                break
            unit = base + unit[:-1]
            start -= 1
        return cls(start, unit if removed else "", unit if added else "")

    def substitutions(self) -> list["Edit"]:
        """The SNPs that this holds, if it replaces several bases by as many."""
        if not len(self.removed) == len(self.added) > 1:
            return []
        pairs = enumerate(zip(self.removed, self.added, strict=True), self.start)
        return [Edit(locus, old, new) for locus, (old, new) in pairs if old != new]


def edit_table(
    loci: np.ndarray, ref: pd.Series, alt: pd.Series, fasta: Fasta | None, split: bool
) -> pd.DataFrame:
    """The edits of those variants whose alleles are bases.

    With `split`, a substitution of several bases also gives each of its SNPs. The columns are:

    - `row`: the variant's place in the arguments.
    - `start` and `size`: the locus and the number of the bases that are removed.
    - `growth`: the bases that are added, less those.
    - `change`: with `start`, it tells edits apart. A SNP's is its new letter; others' are negative.
    - `kin`: equal for indels that may be one, spelt at different places in a repeat; else 0.
    """
    new = first_letters(alt)
    is_single = ((ref.str.len() == 1) & (alt.str.len() == 1)).to_numpy()
    snp = np.flatnonzero(is_single & (new != UNKNOWN))
    snps = {
        "row": snp,
        "start": loci[snp],
        "size": 1,
        "growth": 0,
        "change": new[snp].astype(np.int64),
        "kin": 0,
    }

    longer = np.flatnonzero(~is_single & (new != UNKNOWN))
    longer = longer[(ref.iloc[longer] + alt.iloc[longer]).str.fullmatch(SEQUENCE)]
    variants = (loci[longer].tolist(), ref.iloc[longer].tolist(), alt.iloc[longer].tolist())
    others = []
    for row, locus, old, replacement in zip(longer.tolist(), *variants, strict=True):
        whole = Edit.of(locus, old, replacement, fasta)
        for edit in [whole, *(whole.substitutions() if split else [])]:
            size = len(edit.removed)
            growth = len(edit.added) - size
            others.append((row, edit.start, size, growth, _change(edit), _kin(edit)))
    table = pd.DataFrame(others, columns=list(snps), dtype=np.int64)
    return pd.concat([pd.DataFrame(snps), table], ignore_index=True)


def _change(edit: Edit) -> int:
    if len(edit.removed) == len(edit.added) == 1:
        return ord(edit.added)
    return -1 - abs(hash((edit.removed, edit.added)))


def _kin(edit: Edit) -> int:
    if bool(edit.removed) == bool(edit.added):
        return 0
    return hash((*sorted(edit.removed), "to", *sorted(edit.added)))
