"""Genome builds: their names, and lifting variants from one to another with a chain file."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.chromosomes import normalise_chromosomes

BUILDS = {"grch37": "GRCh37", "hg19": "GRCh37", "grch38": "GRCh38", "hg38": "GRCh38"}
COMPLEMENTS = dict(zip("ACGTacgt", "TGCAtgca", strict=True))
ALLELE_COLUMNS = ["effect_allele", "other_allele"]
# What can happen to a row that is lifted, in the words of the run's counts.
NOT_LIFTED = "with no place through --chain"
STRAND_CHANGED = "lifted to the other strand"


def build_name(name: str | None) -> str | None:
    """The PGS Catalog's name for a build, if it is a known one."""
    return BUILDS.get((name or "").lower())


class Liftover:
    """A UCSC chain file, which maps the positions of one build to those of another."""

    def __init__(self, path: Path, human: bool) -> None:
        from liftover import ChainFile  # slow to load

        try:
            chain = ChainFile(str(path), one_based=True)
        except (ValueError, RuntimeError, IndexError, OSError) as error:
            raise InputError(f"{path.name} cannot be read as a chain file ({error}).") from None
        if not len(chain):
            raise InputError(f"{path.name} has no chain. Give one such as hg19ToHg38.over.chain.")
        names = normalise_chromosomes(pd.Series(list(chain.keys())), human)
        self.targets = dict(zip(names, chain.values(), strict=True))
        self.human = human

    def lift(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
        """Return the rows on the other build, and how many were `NOT_LIFTED` or `STRAND_CHANGED`.

        `rows` has `chrom`, `pos` and any of ALLELE_COLUMNS. A row loses its position if it has no
        single place there. So does an indel that changes strand, since only the genome knows its
        new first base.
        """
        old_pos = rows["pos"].to_numpy(float)
        placed = (old_pos > 0) & (old_pos < 2**40)
        chrom, pos, reverse = self._new_places(rows["chrom"], old_pos, placed)

        alleles = rows.filter(ALLELE_COLUMNS).astype("str")
        complements = alleles[reverse].apply(lambda column: column.map(COMPLEMENTS)).astype("str")
        indel = (complements.isna() & alleles[reverse].notna()).any(axis=1).to_numpy(bool)
        pos[np.flatnonzero(reverse)[indel]] = np.nan
        lost = np.isnan(pos)
        alleles.loc[reverse & ~lost] = complements[~indel]

        new_chrom = normalise_chromosomes(pd.Series(chrom, rows.index, dtype="str"), self.human)
        lifted = rows.assign(chrom=new_chrom.mask(lost, rows["chrom"]), pos=pos, **alleles)
        counts = {NOT_LIFTED: placed & lost, STRAND_CHANGED: reverse & ~lost}
        return lifted, {what: int(mask.sum()) for what, mask in counts.items()}

    def _new_places(
        self, old_chrom: pd.Series, old_pos: np.ndarray, placed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's chromosome, its position (NaN if none), and whether it changes strand."""
        chrom = np.full(len(old_pos), None)
        pos = np.full(len(old_pos), np.nan)
        reverse = np.zeros(len(old_pos), bool)
        by_chromosome = old_chrom.groupby(old_chrom.replace("XY", "X").to_numpy()).indices
        for name, rows in by_chromosome.items():
            target = self.targets.get(name)
            if target is None:
                continue
            rows = rows[placed[rows]]
            for row, position in zip(
                rows.tolist(), old_pos[rows].astype(int).tolist(), strict=True
            ):
                places = target[position]
                if len(places) == 1:
                    chrom[row], pos[row], strand = places[0]
                    reverse[row] = strand == "-"
        return chrom, pos, reverse
